import numpy as np
import pytest

from zrstream.topics.bag import Sparse, weigh
from zrstream.topics.classifier import condensed, predict


@pytest.mark.parametrize("examples", [[2] * 6, [1, 5, 2, 4, 1, 3]], ids=["two each", "uneven"])
def test_few_labels_give_a_fair_estimate_and_confidences_that_tell_right_from_wrong(examples):
    trials = []
    for rng in map(np.random.default_rng, range(6)):
        truth = np.repeat(np.arange(6), 20)
        rates = 0.25 + 0.65 * (np.arange(600) % 12 == truth[:, None])
        rows = weigh(Sparse(rng.poisson(rates).astype(np.float32)), np.ones(600, np.float32))
        known = np.tile(np.arange(20), 6) < np.repeat(examples, 20)
        prediction = predict(rows, np.where(known, truth, -1))
        right, confidences = (prediction.classes == truth)[~known], prediction.confidences[~known]
        trials.append(
            (right.mean(), prediction.held_out.mean(), confidences[right].mean() - confidences[~right].mean())
        )
    accuracy, estimate, contrast = np.mean(trials, axis=0)
    assert accuracy > 0.6 and estimate == pytest.approx(accuracy, abs=0.2) and contrast > 0.1


def test_long_recordings_are_classed_alike_on_a_few_axes():
    rng, truth = np.random.default_rng(0), np.arange(60) % 3
    counts = rng.poisson(0.4 + 0.2 * (np.arange(3000) % 3 == truth[:, None])).astype(np.float32)
    counts[3] = counts[0]
    rows, classes = weigh(Sparse(counts), np.ones(3000, np.float32)), np.where(np.arange(60) < 15, truth, -1)
    few = condensed(rows, classes)
    assert few.shape == (60, 15) and condensed(rows[:, :20], classes).shape == (60, 20)
    assert (few @ few[:15].T).toarray() == pytest.approx((rows @ rows[:15].T).toarray(), abs=1e-4)
    assert predict(few, classes).confidences == pytest.approx(predict(rows, classes).confidences, abs=1e-3)
