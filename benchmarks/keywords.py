"""How often a topic's keywords are spelt right: python benchmarks/keywords.py STORE CORPUS [MINUTES [SEED...]]

STORE is an index of CORPUS/audio, and is not changed. CORPUS has `sentences.tsv`, and `words.txt` if its words are
aligned. Each seed draws the recordings to learn from. A keyword is right if, accents aside, it is a run of the words
that are said at its clip, or else in that sentence. Keywords whose clip is in a transcript are not scored.
"""

import csv
import random
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from zrstream.index import Archive, Clip, Sentence
from zrstream.spelling.text import plain, words_of

SLACK_S = 0.15

Truth = dict[str, list[Sentence]]


def sentences_in(corpus: Path) -> Truth:
    found = defaultdict(list)
    with open(corpus / "sentences.tsv", encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
            found[row["file"]].append(Sentence(row["file"], float(row["start"]), float(row["end"]), row["text"]))
    return found


def words_in(corpus: Path) -> Truth:
    found = defaultdict(list)
    for file, start, end, word in map(str.split, (corpus / "words.txt").read_text(encoding="utf-8").splitlines()):
        found[file].append(Sentence(file, float(start), float(end), word))
    return found


def draw(sentences: Truth, minutes: float, seed: int) -> list[Sentence]:
    chosen, seconds = [], 0.0
    for file in random.Random(seed).sample(sorted(sentences), len(sentences)):
        for each in sentences[file]:
            if (seconds := seconds + each.end - each.start) > 60 * minutes:
                return chosen
            chosen.append(each)
    return chosen


def bare(text: str) -> str:
    return f" {' '.join(map(plain, words_of(text)))} "


def is_said(text: str, clip: Clip, truth: Truth) -> bool:
    near = (each for each in truth[Path(clip.file).stem] if each.start - SLACK_S < clip.end and clip.start < each.end)
    return bare(text) in bare(" ".join(each.text for each in near))


def main(store: str, corpus: str, minutes: str = "10", *seeds: str) -> None:
    sentences = sentences_in(Path(corpus))
    truth = words_in(Path(corpus)) if Path(corpus, "words.txt").exists() else sentences
    for seed in seeds or "123":
        given = draw(sentences, float(minutes), int(seed))
        learned, known = {each.file for each in given}, {word for each in given for word in bare(each.text).split()}
        with tempfile.TemporaryDirectory() as scratch, Archive(shutil.copytree(store, f"{scratch}/store")) as archive:
            began = time.process_time()
            archive.learn("transcript", given)
            seconds, topics = time.process_time() - began, archive.topics()
        found = [pair for topic in topics for pair in zip(topic.keywords, topic.keyword_clips, strict=True)]
        scored = [(each.text, clip) for each, clip in found if Path(clip.file).stem not in learned]
        right = sum(is_said(text, clip, truth) for text, clip in scored)
        new = [is_said(text, clip, truth) for text, clip in scored if not known.issuperset(bare(text).split())]
        print(
            f"seed {seed}: {right} of {len(scored)} right ({right / max(1, len(scored)):.0%}); "
            f"{sum(new)} of the {len(new)} that no transcript holds; {len(found) / len(topics):.1f} a topic, "
            f"at least {min(len(topic.keywords) for topic in topics)}; {seconds:.0f} s of CPU"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
