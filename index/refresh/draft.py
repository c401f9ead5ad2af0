"""Computing a new snapshot of terms, topics and summaries. It only reads, so it can run beside the ingester."""

import time
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints
from zrstream.encoder.passage import MAX_PASSAGE_FRAMES, voice_gap
from zrstream.frames import ROW
from zrstream.graph.occurrence import Occurrences
from zrstream.graph.term import Fetch
from zrstream.groups import slices
from zrstream.index.query.queries import MIN_SPEECH_S
from zrstream.index.refresh import lexicon
from zrstream.index.refresh.fold_in import VOCABULARY
from zrstream.index.refresh.inventory import Inventory
from zrstream.index.refresh.lexicon import Lexicon
from zrstream.index.refresh.publish import Draft
from zrstream.index.store.database import Store, Transaction
from zrstream.index.store.records import PassageInfo, Snapshot
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import end_of, passage_of, start_of
from zrstream.timebase import FRAME_RATE
from zrstream.topics.bag import bags_of_terms, weigh
from zrstream.topics.fit import LinkModels, Model, fit_topics, plsa_on_terms
from zrstream.topics.plsa import Topics, fold_in
from zrstream.topics.summary import summarise, whole_words

ALWAYS_COLD = 600  # passages; up to here a cold start costs next to nothing
COLD_GROWTH = 1.1
MAIN_RECORDINGS = 10
MOSTLY = 0.8


def draft_snapshot(store: Store, wanted: int | None, model: str) -> Draft:
    with store.read() as txn:
        header, last, inventory = txn.header, txn.snapshot, Inventory.of(txn)
        previous = _previous_topics(txn, inventory.passages)
    frames, infos, passages, sizes = header.speech_frames, inventory.infos, inventory.passages, inventory.sizes
    snapshot = Snapshot(time.time(), header.revision, header.next_passage, wanted, model, frames, frames, 0, [])

    def fetch(passage: int) -> Posteriorgram:
        with store.read() as txn:
            rows = txn.speech.get(passage)
        # A passage withdrawn meanwhile reads as silence; publishing leaves it out.
        return np.frombuffer(bytes(ROW.itemsize * MAX_PASSAGE_FRAMES * 2), ROW) if rows is None else rows

    if lexicon.is_afresh(frames, last.terms_frames if last else 0):
        terms = lexicon.afresh(store, passages, inventory.occurrences, header.next_term, fetch)
    else:
        terms = lexicon.extended(store, inventory, last.horizon if last else 0, header.next_term, fetch)
        snapshot.terms_frames = last.terms_frames if last else frames
    inventory = replace(inventory, occurrences=terms.occurrences)
    draft = Draft(snapshot, _by_passage(terms), terms.successors, terms.next_term, passages)

    counted, replayed = inventory.evidence()
    if frames < MIN_SPEECH_S * FRAME_RATE or not len(counted):
        return draft
    bags = bags_of_terms(counted, passages, sizes)
    small = len(passages) <= ALWAYS_COLD
    cold = small or last is None or last.wanted != wanted or frames >= COLD_GROWTH * last.cold_frames
    if last and not cold:
        snapshot.cold_frames = last.cold_frames
    fitted = fit_topics(bags, _model(store, model, counted, passages), wanted, previous, cold, header.next_topic)
    if fitted is None:
        return draft
    topics, draft.lineage, objectives = fitted
    draft.topics, snapshot.iterations = topics, len(objectives)
    draft.vocabulary = np.empty(len(topics.terms), VOCABULARY)
    draft.vocabulary["term"] = topics.terms
    draft.vocabulary["weight"] = bags.weights[np.searchsorted(bags.terms, topics.terms)]

    recordings = np.unique([info.digest for info in infos.values()], return_inverse=True)[1]
    clips = summarise(counted, bags, passages, recordings, topics.mixtures, fetch)
    snapshot.topics = _describe(store, topics, clips, infos, fetch)
    _fold_in_replays(topics, draft.vocabulary, replayed, passages, sizes)
    return draft


def _previous_topics(txn: Transaction, passages: Ints) -> Topics | None:
    if (last := txn.snapshot) is None or not last.topics:
        return None
    ids = txn.arrays["topic_ids"].view("<i8")
    column = {topic: n for n, topic in enumerate(ids.tolist())}
    mixtures = np.zeros((len(passages), len(ids)))
    for row, passage in enumerate(passages.tolist()):
        if passage < last.horizon and (mixture := txn.mixtures.get(passage)) is not None:
            mixtures[row, [column[topic] for topic in mixture["topic"].tolist()]] = mixture["weight"]
    terms = txn.arrays["vocabulary"].view(VOCABULARY)["term"].astype(np.int64)
    return Topics(ids, mixtures, terms, txn.arrays["words"].view("<f2").reshape(-1, len(ids)).astype(np.float64))


def _model(store: Store, name: str, occurrences: Occurrences, passages: Ints) -> Model:
    if name == "terms":
        return plsa_on_terms
    models = LinkModels(lexicon.read_links(store, passages, passages), occurrences, passages)
    return models.plsa if name == "plsa" else models.lltm


def _by_passage(terms: Lexicon) -> dict[int, Occurrences]:
    parts = dict(slices(passage_of(terms.occurrences["span"])))
    return {passage: terms.occurrences[parts.get(passage, slice(0))] for passage in terms.changed.tolist()}


def _fold_in_replays(
    topics: Topics, vocabulary: NDArray[np.void], heard: Occurrences, passages: Ints, sizes: Ints
) -> None:
    """A passage that is all replay moves no topic, but it has one."""
    heard = heard[np.isin(heard["term"], topics.terms)]
    heard = heard[topics.mixtures.sum(axis=1)[np.searchsorted(passages, passage_of(heard["span"]))] == 0]
    if len(heard):
        bags = bags_of_terms(heard, passages, sizes)
        rows, columns = np.flatnonzero(np.diff(bags.counts.indptr)), np.searchsorted(topics.terms, bags.terms)
        topics.mixtures[rows] = fold_in(weigh(bags.counts[rows], vocabulary["weight"][columns]), topics.words[columns])


def _describe(
    store: Store, topics: Topics, clips: list[Occurrences], infos: dict[int, PassageInfo], fetch: Fetch
) -> list[dict[str, Any]]:
    passages, details = np.array(list(infos)), list(infos.values())
    sizes = np.array([info.frames for info in details])
    winners = np.where(topics.mixtures.any(axis=1), topics.mixtures.argmax(axis=1), -1)
    described = []
    for z, topic in enumerate(topics.ids.tolist()):
        members = np.flatnonzero(winners == z)
        speech: Counter[str] = Counter()
        for row in members:
            speech[details[row].digest] += sizes[row] * topics.mixtures[row, z]
        main = speech.most_common(MAIN_RECORDINGS)
        with store.read() as txn:
            voices = [txn.voices.get(passage) for passage in passages[members[:: len(members) // 200 + 1]].tolist()]
        described.append(
            {
                "id": topic,
                "share": float(sizes[members].sum() / sizes[winners >= 0].sum()),
                "recordings": len(speech),
                "main": [digest for digest, _ in main],
                "rests_on": "one recording" if main and main[0][1] >= MOSTLY * speech.total() else _one_voice(voices),
                "clips": [_clip(span, term, fetch) for span, term in clips[z][["span", "term"]].tolist()],
            }
        )
    return sorted(described, key=lambda topic: -topic["share"])


def _one_voice(voices: list[NDArray[np.float32] | None]) -> str:
    known = np.array([voice for voice in voices if voice is not None])
    same = len(known) and max((voice_gap(voice, known) < 0.5).mean() for voice in known) >= MOSTLY
    return "one voice" if same else ""


def _clip(span: int, term: int, fetch: Fetch) -> dict[str, int]:
    start, end = whole_words(fetch(passage_of(span))["time"], start_of(span), end_of(span))
    return {"passage": passage_of(span), "term": term, "start": start, "end": end}
