"""The likeliest letters of an utterance, by the network and the letter model together."""

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints
from zrstream.kernel import kernel

BEAM = 24
LEAST_CHANCE = 1e-3  # a letter that the network gives less is not tried
NARROWEST = 1e-4  # nor is a reading kept that is so much less likely than the best


@kernel()
def best_reading(chances: Floats, weights: Floats, following: NDArray[np.int32], start: int) -> tuple[Ints, Ints]:
    """The letters, and the frame at which each begins: a prefix beam search.

    `weights` is the letter model's say on each letter in each state. Readings that reach one state are summed, and go
    on as the likeliest of them.
    """
    frames, count = chances.shape
    room = BEAM * count
    # Of each reading: its state, its last step, and its chance of ending in a blank and in its last letter.
    states, steps, off, on = np.full(1, start), np.zeros(1, np.int64), np.ones(1), np.zeros(1)
    trail = np.zeros((frames * BEAM + 1, 3), np.int64)  # steps: the one before, the letter, its frame
    trail[0, 1], used = start - 1, 1
    slot_of = np.full(len(weights), -1, np.int64)
    new_states, new_steps, added = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int64)
    new_off, new_on, lead = np.empty(room), np.empty(room), np.empty(room)
    for t in range(frames):
        size = len(states)
        for n in range(size):
            slot_of[states[n]], new_states[n], new_steps[n], added[n] = n, states[n], steps[n], 0
            new_off[n], new_on[n] = (off[n] + on[n]) * chances[t, 0], on[n] * chances[t, trail[steps[n], 1]]
            lead[n] = new_off[n] + new_on[n]
        for letter in range(1, count):
            if chances[t, letter] < LEAST_CHANCE:
                continue
            for n in range(len(states)):
                before = off[n] if letter == trail[steps[n], 1] else off[n] + on[n]
                gain, state = before * chances[t, letter] * weights[states[n], letter], following[states[n], letter]
                if slot_of[state] < 0:
                    slot_of[state], new_states[size], new_off[size], new_on[size], lead[size] = size, state, 0, 0, -1
                    size += 1
                slot = slot_of[state]
                new_on[slot] += gain
                if gain > lead[slot]:
                    lead[slot], new_steps[slot], added[slot] = gain, steps[n], letter
        totals = new_off[:size] + new_on[:size]
        slot_of[new_states[:size]] = -1
        best = totals.max()
        kept = np.flatnonzero(totals >= best * NARROWEST)
        if len(kept) > BEAM:
            kept = kept[np.argsort(-totals[kept])[:BEAM]]
        for k in kept:
            if added[k]:
                trail[used, 0], trail[used, 1], trail[used, 2] = new_steps[k], added[k], t
                new_steps[k] = used
                used += 1
        states, steps, off, on = new_states[kept], new_steps[kept], new_off[kept] / best, new_on[kept] / best
    step = steps[np.argmax(off + on)]
    path = np.empty(frames, np.int64)
    first = frames
    while step:
        first -= 1
        path[first] = step
        step = trail[step, 0]
    return trail[path[first:], 1], trail[path[first:], 2]
