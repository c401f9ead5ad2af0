"""What guides a fit besides the terms: the last topics, and people's corrections."""

import numpy as np

from zrstream.arrays import Mask
from zrstream.errors import UsageError
from zrstream.index.decisions import anchors
from zrstream.index.decisions.membership import Membership
from zrstream.index.refresh.fold_in import VOCABULARY
from zrstream.index.refresh.inventory import Inventory
from zrstream.index.refresh.stretches import Stretches
from zrstream.index.store.records import Place
from zrstream.index.store.transaction import MIXTURE, Transaction
from zrstream.topics.bag import bags_of_terms
from zrstream.topics.correction import Constraint
from zrstream.topics.plsa import Topics
from zrstream.topics.seeding import seed_topics


def previous_topics(txn: Transaction, stretches: Stretches) -> Topics | None:
    """The last fit, with each stretch given the mixture at the middle of its longest piece."""
    if (last := txn.snapshot) is None or not last.topics:
        return None
    ids = txn.arrays["topic_ids"].view("<i8")
    stored = dict(txn.mixtures.items(stop=last.horizon))
    rows = np.frombuffer(b"".join(part.data for part in stored.values()), MIXTURE)
    passages = np.repeat(np.array(list(stored), np.int64), [len(part) for part in stored.values()]) << 32
    starts, firsts, which = np.unique(passages + rows["start"], return_index=True, return_inverse=True)
    table, order = np.zeros((len(starts) + 1, len(ids))), np.argsort(ids)  # the last row stays empty
    table[which, order[np.searchsorted(ids, rows["topic"], sorter=order)]] = rows["weight"]
    longest = {piece.row: piece for piece in sorted(stretches.pieces, key=lambda piece: piece.frames)}
    middles = [(each.passage << 32) + (each.place.start + each.place.end) // 2 for _, each in sorted(longest.items())]
    found = np.searchsorted(starts, middles, "right") - 1
    mixtures = table[np.where(middles < np.append((passages + rows["end"])[firsts], 0)[found], found, -1)]
    terms = txn.arrays["vocabulary"].view(VOCABULARY)["term"].astype(np.int64)
    return Topics(ids, mixtures, terms, txn.arrays["words"].view("<f2").reshape(-1, len(ids)).astype(np.float64))


def _rows(stretches: Stretches) -> Membership:
    return Membership((place, row) for row, place in enumerate(stretches.places))


def constraints(txn: Transaction, stretches: Stretches) -> dict[int, Constraint]:
    """By id, the corrections whose speech is there on both sides."""
    found, corrections = {}, list(txn.corrections.values())
    rows = _rows(stretches) if corrections else Membership([])
    for correction in corrections:
        first, second = (rows.mostly_in(anchors.resolved(txn, side)) for side in (correction.first, correction.second))
        second = sorted(set(second) - set(first)) or second * (correction.kind == "assign")
        if first and second:
            found[correction.id] = Constraint(correction.kind, np.array(first), np.array(second))
    return found


def assigned_rows(constraints: list[Constraint], count: int) -> Mask:
    assigned = np.zeros(count, bool)
    for constraint in constraints:
        assigned[constraint.first] |= constraint.kind == "assign"
    return assigned


def halves(txn: Transaction, places: list[Place]) -> tuple[list[Place], list[Place]]:
    """The two groups that some stretches fall into best, the larger first."""
    stretches = Stretches.of(txn, inventory := Inventory.of(txn))
    matrix = bags_of_terms(inventory.evidence()[0], stretches.starts, stretches.sizes).weighted()
    rows = np.array([row for row in _rows(stretches).mostly_in(places) if matrix.indptr[row] < matrix.indptr[row + 1]])
    sides = seed_topics(matrix[rows], 2, None, True, stretches.voices[rows]) if len(rows) > 2 else np.arange(len(rows))
    if len(np.unique(sides)) < 2:
        raise UsageError("that topic cannot be split: it has one stretch of speech. Use `assign` for a part of it")
    first, second = sorted((rows[sides == side] for side in (0, 1)), key=lambda part: -stretches.sizes[part].sum())
    return [stretches.places[row] for row in first], [stretches.places[row] for row in second]
