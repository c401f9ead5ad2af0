"""Which of some places say the same as some examples, judged also by how the places resemble each other."""

from collections.abc import Sequence

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.frames import DIMENSIONS, Frames, as_floats, quantise, unit_length
from zrstream.matching.dtw import align

SLICES = 10
SLACK = 3  # frames by which an example's edges may be off
COMMON = 0.6  # so much of what all the places share is taken out, since it tells none from another
FEEDBACK_HITS, FEEDBACK_WEIGHT, FEEDBACK_ROUNDS = 10, 2.0, 3
REJECTION_WEIGHT = 0.5


def warped(examples: Sequence[Frames], template: Frames) -> Frames:
    """Examples × the template's frames × `DIMENSIONS`: each example in the template's timing."""
    found, model = np.zeros((len(examples), len(template), DIMENSIONS), np.int8), as_floats(template)
    for number, example in enumerate(examples):
        rows = np.pad(np.linspace(0, len(example) - 1, len(template)).round().astype(int), SLACK, "edge")
        found[number] = example[rows[align(model @ as_floats(example[rows]).T)[1]]]
    return found


def template_of(examples: Sequence[Frames]) -> Frames:
    """Their mean, in the timing of the one of middling length."""
    template = sorted(examples, key=len)[len(examples) // 2]
    for _ in range(2 if examples[1:] else 0):
        template = quantise(as_floats(warped(examples, template)).sum(axis=0))
    return template


def feedback(scores: Floats) -> tuple[Ints, Floats]:
    """The best places, and how much each counts beside one example."""
    best = np.argsort(-scores, kind="stable")[:FEEDBACK_HITS]
    weights = np.arange(FEEDBACK_HITS, 0, -1, dtype=np.float32)
    return best, (weights * (FEEDBACK_WEIGHT / weights.sum()))[: len(best)]


def blended(examples: Frames, places: Frames, scores: Floats) -> Frames:
    """A template from the examples and the best places, in which less of any one voice is left."""
    best, weights = feedback(scores)
    return quantise(as_floats(examples).sum(axis=0) + np.tensordot(weights, as_floats(places[best]), 1))


def likeness(places: Frames, examples: Frames, rejected: Frames, prior: Floats | float = 0.0) -> Floats:
    """Each place's cosine to the examples and the best other places, plus its `prior`. All are in one timing."""
    shapes = _shapes(np.concatenate([places, examples, rejected]))
    shapes = unit_length(shapes - COMMON * shapes[: len(places)].sum(axis=0) / (len(places) + FEEDBACK_HITS))
    shapes, right, wrong = np.split(shapes, [len(places), len(places) + len(examples)])
    to_right = shapes @ right.T
    if len(wrong):
        nearer_wrong = (shapes @ wrong.T).max(axis=1) - to_right.max(axis=1)
        prior = prior - REJECTION_WEIGHT * nearer_wrong.clip(0)
    scores = to_right.mean(axis=1) + prior
    for _ in range(FEEDBACK_ROUNDS):
        best, weights = feedback(scores)
        to_best = shapes @ shapes[best].T
        to_best[best, np.arange(len(best))] = -1  # a place is no evidence for itself
        to_best[best, np.arange(len(best))] = np.maximum(to_best[best].max(axis=1), to_right[best].max(axis=1))
        scores = (to_right.sum(axis=1) + to_best @ weights) / (len(right) + weights.sum()) + prior
    return scores


def _shapes(aligned: Frames) -> Floats:
    """Each one's frames, smoothed into overlapping slices, as one vector of length 1."""
    length = aligned.shape[1]
    count = max(SLICES, length // 4)
    nearness = 1 - np.abs((np.arange(length) + 0.5) * count / length - 0.5 - np.arange(count)[:, None])
    return unit_length((nearness.clip(0).astype(np.float32) @ as_floats(aligned)).reshape(len(aligned), -1))
