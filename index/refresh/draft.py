"""Computing a new snapshot of terms, topics and summaries. It only reads, so it can run beside the ingester."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints
from zrstream.graph.occurrence import Occurrences
from zrstream.index.query.queries import MIN_SPEECH_S
from zrstream.index.refresh import guidance, lexicon
from zrstream.index.refresh.fold_in import VOCABULARY
from zrstream.index.refresh.frames import speech_of
from zrstream.index.refresh.inventory import Inventory
from zrstream.index.refresh.lexicon import Lexicon
from zrstream.index.refresh.publish import Draft
from zrstream.index.refresh.stretches import Stretches, published_cuts, subject_cuts
from zrstream.index.refresh.summaries import Summariser
from zrstream.index.store.database import Store
from zrstream.index.store.records import Snapshot
from zrstream.span import pack, row_of
from zrstream.spread import Spread
from zrstream.timebase import FRAME_RATE
from zrstream.topics.bag import Bags, bags_of_terms, weigh
from zrstream.topics.fit import LinkModels, Model, Start, fit_topics, plsa_on_terms
from zrstream.topics.hierarchy import hierarchy
from zrstream.topics.plsa import Topics, fold_in

ALWAYS_COLD = 600  # stretches; up to here a cold start costs next to nothing
COLD_GROWTH = 1.1


def draft_snapshot(store: Store, model: str, threads: int = 1) -> Draft:
    with store.read() as txn:
        header, last, inventory = txn.header, txn.snapshot, Inventory.of(txn)
        summariser, (cuts, uncut) = Summariser(txn, inventory), published_cuts(txn)
    frames, wanted = header.speech_frames, header.topics
    snapshot = Snapshot(time.time(), header.revision, header.next_passage, wanted, model, frames, header.erasures)
    snapshot.cursor = last.cursor if last else 0
    speech = speech_of(store, inventory, Spread(threads))
    terms = Lexicon(inventory.occurrences, inventory.passages[:0], {}, header.next_term, snapshot.cursor)
    if not last or (last.horizon, last.erasures) != (snapshot.horizon, snapshot.erasures):  # the speech has changed
        terms = lexicon.updated(store, speech, terms, last.horizon if last else 0)
        snapshot.cursor, uncut = terms.cursor, 0 if frames <= lexicon.WHOLE else uncut
    inventory = replace(inventory, occurrences=terms.occurrences)
    counted, replayed = inventory.evidence()
    cuts = subject_cuts(store, inventory, counted, cuts, uncut)
    with store.read() as txn:
        previous = guidance.previous_topics(txn, stretches := Stretches.of(txn, inventory, cuts))
        constraints, corrections = guidance.constraints(txn, stretches), txn.corrections.keys()
    sizes = np.bincount(terms.occurrences["term"])
    draft = Draft(snapshot, header, _by_passage(terms), sizes, terms.successors, terms.next_term, cuts, stretches)

    if frames < MIN_SPEECH_S * FRAME_RATE or not len(counted):
        return draft
    bags = bags_of_terms(counted, stretches.starts, stretches.sizes)
    start = _start(last, snapshot, len(stretches.starts), corrections, list(constraints))
    if last and start in ("kept", "warm"):
        snapshot.cold_frames = last.cold_frames
    placed = list(constraints.values())
    fitter = _model(store, model, counted, inventory.passages, stretches, speech.spread)
    fitted = fit_topics(bags, fitter, wanted, previous, start, header.next_topic, placed, stretches.voices)
    if fitted is None:
        return draft
    topics, draft.lineage, objectives = fitted
    draft.topics, snapshot.iterations, snapshot.corrections = topics, len(objectives), list(constraints)
    draft.assigned = guidance.assigned_rows(placed, len(stretches.starts))
    draft.vocabulary = np.empty(len(topics.terms), VOCABULARY)
    draft.vocabulary["term"] = topics.terms
    draft.vocabulary["weight"] = bags.weights[np.searchsorted(bags.terms, topics.terms)]
    (snapshot.topics, snapshot.public), draft.hierarchy = speech.spread.both(
        lambda: summariser.outlines(counted, stretches, bags, topics, speech),
        lambda: hierarchy(bags, topics.mixtures),
    )
    _fold_in_replays(topics, draft.vocabulary, replayed, stretches, bags)
    return draft


def _start(last: Snapshot | None, new: Snapshot, stretches: int, corrections: list[int], placed: list[int]) -> Start:
    """A correction changes only what it says. Once one is undone, the topics that obeyed it are no guide."""
    if last is None or not last.topics or not set(last.corrections) <= set(corrections):
        return "cold"
    if last.horizon == new.horizon and set(placed) - set(last.corrections):
        return "kept"
    grown = new.cold_frames >= COLD_GROWTH * last.cold_frames
    return "either" if stretches <= ALWAYS_COLD or last.wanted != new.wanted or grown else "warm"


def _model(
    store: Store, name: str, occurrences: Occurrences, passages: Ints, stretches: Stretches, spread: Spread
) -> Model:
    if name == "terms":
        return partial(plsa_on_terms, spread=spread)
    links = lexicon.read_links(store, passages, passages)
    models = LinkModels(links, occurrences, stretches.starts)
    return models.plsa if name == "plsa" else models.lltm


def _by_passage(terms: Lexicon) -> dict[int, Occurrences]:
    edges = np.searchsorted(terms.occurrences["span"], pack(terms.changed[:, None] + [0, 1], 0, 0))
    return {n: terms.occurrences[a:b] for n, (a, b) in zip(terms.changed.tolist(), edges.tolist(), strict=True)}


def _fold_in_replays(
    topics: Topics, vocabulary: NDArray[np.void], heard: Occurrences, stretches: Stretches, counted: Bags
) -> None:
    """A stretch that is all replay moves no topic, but it has one."""
    heard = heard[np.isin(heard["term"], topics.terms)]
    wordless = ~topics.mixtures.any(axis=1) & (counted.counts @ counted.weights == 0)
    heard = heard[wordless[row_of(stretches.starts, heard["span"])]]
    if len(heard):
        bags = bags_of_terms(heard, stretches.starts, stretches.sizes)
        rows, columns = np.flatnonzero(np.diff(bags.counts.indptr)), np.searchsorted(topics.terms, bags.terms)
        topics.mixtures[rows] = fold_in(weigh(bags.counts[rows], vocabulary["weight"][columns]), topics.words[columns])
