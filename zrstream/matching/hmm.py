"""The forward-backward algorithm (Rabiner 1989), scaled at each frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats
from zrstream.kernel import kernel


@dataclass(frozen=True)
class Trellis:
    forward: Floats  # frames × states; each row sums to 1
    backward: Floats  # frames × states, scaled so that forward × backward is the posterior
    arriving: Floats  # frames × states: the likelihood of the frame and all after it; zero at a fresh start

    @property
    def posteriors(self) -> Floats:
        return self.forward * self.backward

    def moves(self, transitions: Floats) -> Floats:
        """The expected number of moves from each state to each."""
        return transitions * (self.forward[:-1].T @ self.arriving[1:])


def forward_backward(likelihoods: Floats, transitions: Floats, starts: NDArray[np.bool_]) -> Trellis:
    """`likelihoods` (frames × states) are positive. A chain starts in any state, first and wherever `starts` is set."""
    trellis = Trellis(np.empty_like(likelihoods), np.ones_like(likelihoods), np.zeros_like(likelihoods))
    _passes(likelihoods, transitions, transitions.T.copy(), starts, trellis.forward, trellis.backward, trellis.arriving)
    return trellis


@kernel()
def _passes(
    likelihoods: Floats,
    outward: Floats,
    inward: Floats,
    starts: NDArray[np.bool_],
    forward: Floats,
    backward: Floats,
    arriving: Floats,
) -> None:
    scales = np.empty(len(likelihoods), np.float32)
    for t in range(len(likelihoods)):
        row = likelihoods[t] * (inward @ forward[t - 1]) if t and not starts[t] else likelihoods[t].copy()
        scales[t] = row.sum()
        forward[t] = row / scales[t]
    for t in range(len(likelihoods) - 1, 0, -1):
        if not starts[t]:
            arriving[t] = likelihoods[t] * backward[t] / scales[t]
            backward[t - 1] = outward @ arriving[t]
