"""How well topics agree with known labels."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray


def contingency(labels: Sequence[Hashable], topics: Sequence[Hashable]) -> NDArray[np.float64]:
    """Counts, labels × topics, each in order of first appearance."""
    rows, columns = ({value: n for n, value in enumerate(dict.fromkeys(side))} for side in (labels, topics))
    table = np.zeros((len(rows), len(columns)))
    np.add.at(table, ([rows[label] for label in labels], [columns[topic] for topic in topics]), 1)
    return table


def agreement(labels: Sequence[Hashable], topics: Sequence[Hashable]) -> dict[str, float]:
    """NMI (Harwath et al. 2013, equation 9), purity, entropy in bits, and B-cubed (Dredze et al. 2010)."""
    joint = contingency(labels, topics) / len(labels)
    by_label, by_topic = joint.sum(axis=1, keepdims=True), joint.sum(axis=0)
    marginals = _entropy(by_label) + _entropy(by_topic)
    precision, recall = (joint**2 / by_topic).sum(), (joint**2 / by_label).sum()
    return {
        "nmi": 2 * (1 - _entropy(joint) / marginals) if marginals > 1e-9 else 1.0,
        "purity": float(joint.max(axis=0).sum()),
        "entropy": max(0.0, _entropy(joint) - _entropy(by_topic)),
        "b_cubed": float(2 * precision * recall / (precision + recall)),
    }


def _entropy(shares: NDArray[np.float64]) -> float:
    return float(-(shares[shares > 0] * np.log2(shares[shares > 0])).sum())
