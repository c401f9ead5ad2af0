"""Mean average precision of spoken and typed search, on a corpus with word alignments (`words.txt`).

STORE is an index of CORPUS/audio, and is not changed. The words have five letters or more and are said a dozen times,
accents aside. The examples, and the recordings that were learned from, are not scored. The search's constants were
chosen on half of the words, so `unseen` gives the other half.
"""

import argparse
import random
import time
import zlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from common import show
from keywords import draw, sentences_in, words_in
from spelling import copy_of, options, score, show_mean

from zrstream.errors import UsageError
from zrstream.index import Archive, Sentence
from zrstream.index.query.search import Hit
from zrstream.spelling.text import plain, words_of

MIN_LETTERS, MIN_SAID = 5, 12
LIMIT = 500
LATE_S = 0.05  # the alignments are this late, and a person would point at the word itself
JUDGED = 10

Rows = list[dict[str, object]]


def row(word: str, place: Hit | Sentence, given: bool = False) -> dict[str, object]:
    score = 1 if given else place.score
    return {"word": word, "file": place.file, "start": place.start, "end": place.end, "score": score, "given": +given}


def is_right(hit: Hit, said: list[Sentence]) -> bool:
    return any(
        Path(hit.file).stem == each.file and each.start <= (hit.start + hit.end) / 2 <= each.end for each in said
    )


def spoken(archive: Archive, word: str, said: list[Sentence], count: int, judged: int, seed: int) -> Rows:
    """From `count` examples; then again, if so many of the first hits are `judged` right or wrong."""
    while True:
        examples = random.Random(f"{word} {(seed := seed + 1000)}").sample(said, count)
        first, *others = (replace(each, start=max(0, each.start - LATE_S), end=each.end - LATE_S) for each in examples)
        try:
            hits = archive.search(first.file, first.start, first.end, LIMIT, examples=others)
            break
        except UsageError:  # the alignment points at silence
            continue
    if heard := [replace(hit, score=1) for hit in hits[:judged]]:
        right, wrong = ([hit for hit in heard if is_right(hit, said) == kind] for kind in (True, False))
        hits = right + archive.search(first.file, first.start, first.end, LIMIT, "", "", [*others, *right], wrong)
    return [*(row(word, each, given=True) for each in examples), *(row(word, hit) for hit in hits)]


def figures(arguments: argparse.Namespace, rows: Rows, **groups: set[str]) -> dict[str, float]:
    found = score(arguments, "hits", rows)
    for name, words in groups.items():
        part = score(arguments, "hits", [each for each in rows if each["word"] in {"*", *words}])
        found |= {f"{name}_words": part["words"], f"{name}_map": part["map"]}
    return found


def main() -> None:
    parser = options(__doc__)
    kinds = {"one": (1, 0), "three": (3, 0), "judged": (1, JUDGED)}
    parser.add_argument("--kinds", nargs="+", choices=[*kinds, "typed"], default=["one", "three", "typed"])
    arguments, places = parser.parse_args(), defaultdict(list)
    for each in (each for own in words_in(arguments.corpus).values() for each in own):
        places[plain(each.text)].append(each)
    words = sorted(word for word, said in places.items() if len(word) >= MIN_LETTERS and len(said) >= MIN_SAID)
    unseen = {word for word in words if zlib.crc32(word.encode()) % 2}
    for kind in arguments.kinds:
        draws = []
        for seed in arguments.seeds:
            with copy_of(arguments.store) as archive:
                if kind == "typed":
                    archive.learn("transcript", given := draw(sentences_in(arguments.corpus), arguments.minutes, seed))
                    known = {plain(word) for each in given for word in words_of(each.text)}
                    rows = [row("*", Sentence(each.file, 0, 1e9, ""), given=True) for each in given]
                    began, groups = time.process_time(), {"outside": set(words) - known}
                    rows += [row(word, hit) for word in words for hit in archive.search_text(word, LIMIT)]
                else:
                    began, groups = time.process_time(), {}
                    rows = [each for word in words for each in spoken(archive, word, places[word], *kinds[kind], seed)]
                cost = {"cpu_s": (time.process_time() - began) / len(words)}
            draws.append(figures(arguments, rows, unseen=unseen, **groups) | cost)
            show(f"{kind}, seed {seed}", draws[-1])
        show_mean(kind, draws)


if __name__ == "__main__":
    main()
