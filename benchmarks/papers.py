"""The tables of Harwath et al. and of Dredze et al., on each corpus that is given.

A corpus holds `labels.tsv` (file, topic), and `transcripts.tsv` (file, text) or `words.txt` (file start end word).
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path

import baselines
import numpy as np
from baselines import agglomerative, repeated_bisection, tf_idf
from common import measure, score_topics, show, true_topics
from features import acoustic_dotplot, index_with, recordings
from threadpoolctl import threadpool_limits

from zrstream.arrays import Ints
from zrstream.encoder.cepstra import CepstralModel
from zrstream.graph.interval import MIN_OVERLAP
from zrstream.graph.occurrence import Occurrences
from zrstream.graph.template import Speech
from zrstream.graph.term import find_terms
from zrstream.index import Archive
from zrstream.index.refresh import lexicon
from zrstream.index.refresh.inventory import Inventory
from zrstream.span import pack
from zrstream.timebase import FRAME_RATE
from zrstream.topics.bag import bags_of_terms
from zrstream.topics.fit import SEED_WEIGHT, LinkModels, fit_topics, plsa_on_terms
from zrstream.topics.plsa import plsa
from zrstream.topics.seeding import seed_topics

LENGTHS_S = (0.3, 0.5, 0.75, 1.0)
OVERLAPS = (0.75, 0.9, 0.97, 1.0)


class Indexed:
    """A store, read into memory, and the true topics of its recordings."""

    def __init__(self, store: Path, truth: dict[str, str]) -> None:
        with Archive(store) as archive:
            with archive._store.read() as txn:
                self.inventory, self.speech = Inventory.of(txn), dict(txn.speech.items())
                self.names = [Path(txn.recordings[i.recording].name).stem for i in self.inventory.infos.values()]
            self.passages, self.sizes = self.inventory.passages, self.inventory.sizes
            self.links = lexicon.read_links(archive._store, self.passages, self.passages)
        self.starts = pack(self.passages, 0, 0)
        fetch = self.speech.__getitem__
        self.heard = Speech(self.passages, self.sizes, self.inventory.voices, fetch, lambda _: nullcontext(fetch))
        self.truth, self.count = truth, len(set(truth.values()))

    def score(self, topics: Ints) -> dict[str, float]:
        """A recording takes the topic of its longest passage."""
        return score_topics(self.truth, {self.names[n]: topics[n] for n in np.argsort(self.sizes, kind="stable")})

    def default_topics(self, occurrences: Occurrences) -> dict[str, float]:
        bags = bags_of_terms(occurrences, self.starts, self.sizes)
        fitted = fit_topics(bags, plsa_on_terms, self.count, None, "cold", 1, voices=self.heard.voices)
        topics = fitted[0].mixtures.argmax(axis=1) if fitted else np.zeros(len(self.passages), int)
        largest = np.bincount(occurrences["term"]).max(initial=0) / max(1, len(occurrences))
        return self.score(topics) | {"terms": len(bags.terms), "in_largest": largest}

    def first_mixtures(self, topics: Ints) -> np.ndarray:
        return (1 - SEED_WEIGHT) / self.count + SEED_WEIGHT * np.eye(self.count)[topics]


def transcripts(corpus: Path) -> dict[str, str]:
    texts: dict[str, str] = defaultdict(str)
    if (corpus / "words.txt").exists():
        for name, _, _, word in map(str.split, (corpus / "words.txt").read_text("utf-8").splitlines()):
            texts[name] += " " + word
    else:
        with open(corpus / "transcripts.tsv", encoding="utf-8") as table:
            for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
                texts[row["file"]] += " " + row["text"]
    return texts


def methods(store: Indexed, sou: Indexed, texts: dict[str, str]) -> None:
    rng, k, occurrences = np.random.default_rng(0), store.count, store.inventory.evidence()[0]
    draws = [store.score(rng.integers(k, size=len(store.passages))) for _ in range(100)]
    show("random", {name: np.mean([draw[name] for draw in draws]) for name in draws[0]})
    for name, source in ("default", store), ("sou", sou):
        trigrams = tf_idf(baselines.unit_trigrams(list(source.speech.values())))
        show(f"unit trigrams, {name}", source.score(repeated_bisection(trigrams, k)))
    bags = bags_of_terms(occurrences, store.starts, store.sizes)
    show("bisection on terms", store.score(repeated_bisection(tf_idf(bags.counts), k)))
    clusters = agglomerative(tf_idf(baselines.bags_of_links(store.links, store.passages)), k)
    show("agglomerative on links", store.score(clusters))
    models = LinkModels(store.links, occurrences, store.starts)
    for name, model in ("PLSA on links", models.plsa), ("LLTM", models.lltm):
        show(f"{name}, from that", store.score(model(bags, store.first_mixtures(clusters), None).mixtures.argmax(1)))
        topics = fit_topics(bags, model, k, None, "cold", 1, voices=store.heard.voices)[0]
        show(f"{name}, spectral", store.score(topics.mixtures.argmax(1)))
    show("zrstream", store.default_topics(occurrences))
    words = tf_idf(baselines.bags_of_words([texts[name] for name in store.names]))
    show("transcripts, bisection", store.score(repeated_bisection(words, k)))
    seeds = seed_topics(words, k, None, True)
    show("transcripts, PLSA", store.score(plsa(words, store.first_mixtures(seeds)).mixtures.argmax(axis=1)))


def term_settings(store: Indexed) -> None:
    for length_s, overlap in [(s, MIN_OVERLAP) for s in LENGTHS_S] + [(LENGTHS_S[0], o) for o in OVERLAPS]:
        links = baselines.relinked(store.links, round(length_s * FRAME_RATE), overlap)
        for name, terms in ("Infomap", find_terms), ("components", baselines.component_terms):
            show(f"{name} {length_s} s, {overlap}", store.default_topics(terms(links, store.heard)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path, nargs="+", help="a corpus's `audio` folder, or a folder under it")
    for audio in (path.resolve() for path in parser.parse_args().audio):
        corpus = next(folder for folder in audio.parents if (folder / "labels.tsv").exists())
        print(f"# {audio}")
        with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
            paths = [Path(scratch, name) for name in ("whisper", "sou", "acoustic")]
            for path in paths[:2]:
                measure("index", audio, "--store", path, "--frontend", path.name)
            with acoustic_dotplot():
                index_with(paths[2], audio, dict.fromkeys(recordings(audio), CepstralModel()))
            store, sou, acoustic = (Indexed(path, true_topics(corpus)) for path in paths)
            methods(store, sou, transcripts(corpus))
            term_settings(store)
            for name, source in ("MFCC, posteriorgram", sou), ("MFCC, acoustic dotplot", acoustic):
                show(name, source.default_topics(find_terms(source.links, source.heard)))


if __name__ == "__main__":
    main()
