"""Which of some places say the same as some examples, judged also by how the places resemble each other."""

import math
from collections.abc import Sequence

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.frames import DIMENSIONS, Frames, as_floats, quantise, unit_length
from zrstream.matching.dtw import align

SLICES, CHANGE_SLICES = 10, 2
SLACK = 3  # frames by which an example's edges may be off
COMMON = 0.6  # so much of what all the places share is taken out, since it tells none from another
FEEDBACK_HITS, FEEDBACK_WEIGHT, FEEDBACK_ROUNDS = 10, 2.0, 2
REJECTION_WEIGHT = 0.5  # of how much nearer a place is to a rejection than to an example
NEAREST = 10
CROWDING = 0.6  # a place with close neighbours is like many things: so much of their cosine is taken off an example's
DIFFUSION, HOPS, PASSED_ON = 0.06, 10, 0.85
TIE_SHARPNESS, ONE_WAY = 5.0, 0.1  # a tie counts for less if only one end is among the other's nearest
EVEN_CHANCE, STEEPNESS = 0.08, 6.0
EXAMPLE_SOURCE, SOURCE_SHARPNESS = 3.0, 12.0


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


def feedback(scores: Floats, weight: float) -> tuple[Ints, Floats]:
    """The best places, and how much each counts: `weight` examples in all."""
    best = np.argsort(-scores, kind="stable")[:FEEDBACK_HITS]
    weights = np.arange(FEEDBACK_HITS, 0, -1, dtype=np.float32)
    return best, (weights * (weight / weights.sum()))[: len(best)]


def blended(examples: Frames, places: Frames, scores: Floats, weight: float = FEEDBACK_WEIGHT) -> Frames:
    """A template from the examples and the best places, in which less of any one voice is left."""
    best, weights = feedback(scores, weight)
    return quantise(as_floats(examples).sum(axis=0) + np.tensordot(weights, as_floats(places[best]), 1))


def likeness(
    places: Frames, examples: Frames, rejected: Frames, prior: Floats | float = 0.0, weight: float = FEEDBACK_WEIGHT
) -> Floats:
    """How surely each place says what the examples say: about a cosine, plus its `prior`. All are in one timing."""
    count, shapes = len(places), _shapes(np.concatenate([places, examples, rejected]))
    shapes = unit_length(shapes - COMMON * shapes[:count].sum(axis=0) / (count + FEEDBACK_HITS))
    shapes, wrong = np.split(shapes, [count + len(examples)])
    cosines = shapes @ shapes.T
    np.fill_diagonal(cosines, -1)
    nearest = np.sort(cosines, axis=1)[:, -min(NEAREST, len(cosines) - 1) :]
    to_right = cosines[:count, count:]
    if len(wrong):
        prior = prior - REJECTION_WEIGHT * ((shapes[:count] @ wrong.T).max(axis=1) - to_right.max(axis=1)).clip(0)
    scores: Floats = np.add(to_right.mean(axis=1), prior)
    reached = _diffused(cosines, nearest[:, 0], scores)
    np.fill_diagonal(cosines, nearest[:, -1])  # a place is no better evidence for itself than its nearest is
    direct = (to_right - CROWDING * nearest[:count].mean(axis=1, keepdims=True)).sum(axis=1)
    for _ in range(FEEDBACK_ROUNDS):
        best, weights = feedback(scores, weight)
        scores = (direct + cosines[:count, best] @ weights) / (len(examples) + weights.sum()) + prior
    return np.add(scores, DIFFUSION * np.log(reached / reached.max() + 1e-9))


def sureness(score: float) -> float:
    """A `likeness` on a scale from 0 to 1."""
    return 1 / (1 + math.exp(STEEPNESS * (EVEN_CHANCE - score)))


def _diffused(cosines: Floats, least: Floats, scores: Floats) -> Floats:
    """Manifold ranking: what reaches each place from the examples, through near neighbours."""
    ties = np.exp(TIE_SHARPNESS * (cosines - 1)) * (cosines >= least[:, None])
    ties = np.minimum(ties, ties.T) + ONE_WAY * (ties + ties.T)
    scale = ties.sum(axis=1) ** -0.5
    sources = np.full(len(cosines), EXAMPLE_SOURCE, np.float32)
    sources[: len(scores)] = np.exp(SOURCE_SHARPNESS * (scores - scores.max()))
    reached = sources
    for _ in range(HOPS):
        reached = sources + PASSED_ON * scale * (ties @ (scale * reached))
    return reached[: len(scores)]


def _shapes(aligned: Frames) -> Floats:
    """Each one's frames smoothed into overlapping slices, and how those change, as one vector of length 1."""
    length = aligned.shape[1]
    count = max(SLICES, length // 4)
    nearness = 1 - np.abs((np.arange(length) + 0.5) * count / length - 0.5 - np.arange(count)[:, None])
    slices = nearness.clip(0).astype(np.float32) @ as_floats(aligned)
    parts = slices, slices[:, CHANGE_SLICES:] - slices[:, :-CHANGE_SLICES]
    return unit_length(np.hstack([unit_length(part.reshape(len(aligned), -1)) for part in parts]))
