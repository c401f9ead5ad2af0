"""Learning the user's labels from bags of terms (Dredze et al. 2010)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse
import scipy.special
from numpy.typing import NDArray
from sklearn.svm import LinearSVC

from zrstream.arrays import Doubles, Ints
from zrstream.topics.bag import Sparse

Learner = Callable[[], Any]  # makes a scikit-learn classifier that has a `decision_function`

FOLDS = 10
TOPIC_WEIGHT = 0.15
USUAL_SHARPNESS = 2.0
RIDGE = 1e-8  # two labelled rows may be equal
OUTSIDER_QUANTILE, MIN_OUTSIDERS = 0.1, 5  # so low a margin is that of a row of another class


@dataclass(frozen=True)
class Prediction:
    classes: Ints  # for each row
    confidences: Doubles  # for each row, an estimate of the chance that its class is right
    held_out: NDArray[np.bool_]  # for each labelled row that was held out, whether it was then classed right


def features(bags: Sparse, mixtures: Doubles) -> Sparse:
    """Weighted bags beside their topics, through which the unlabelled rows help: a few bags share few terms."""
    return Sparse(scipy.sparse.hstack([bags, Sparse(TOPIC_WEIGHT * mixtures)], format="csr"))


def condensed(rows: Sparse, classes: Ints) -> Sparse:
    """Long recordings have more terms than there are labelled rows. They are then put on axes that span just those.

    That keeps each row's product with every labelled one, and `support_vector_machine` goes by nothing else.
    """
    known = rows[classes >= 0].astype(np.float64)
    if known.nnz < 2 * known.shape[0] ** 2:
        return rows
    products = (rows @ known.T).toarray()
    root = np.linalg.cholesky(products[classes >= 0] + RIDGE * np.eye(known.shape[0]))
    return Sparse(scipy.linalg.solve_triangular(root, products.T, lower=True).T)


def support_vector_machine() -> LinearSVC:
    return LinearSVC(C=1, class_weight="balanced", fit_intercept=False, dual=True, tol=0.02, random_state=0)


def predict(rows: Sparse, classes: Ints, learner: Learner = support_vector_machine) -> Prediction:
    """`classes` count from 0, with at least two in use, and are -1 for the unlabelled rows."""
    known = np.flatnonzero(classes >= 0)
    known = known[np.lexsort((np.random.default_rng(0).random(len(known)), classes[known]))]
    rows = rows[:, np.unique(rows[known].indices)]
    # The only example of a class cannot be held out.
    tested = known[np.bincount(classes[known])[classes[known]] > 1]
    trials = np.empty((len(tested), classes.max() + 1))
    # Each fold takes from every class alike. A class that alone lost one of its few examples would seldom be chosen.
    folds = min(FOLDS, int(np.median(np.bincount(classes[tested])[classes[tested]]))) if len(tested) else 0
    for fold in range(folds):
        held = tested[fold::folds]
        trials[fold::folds] = margins(learner, rows, classes, np.setdiff1d(known, held))[held]
    chances = scipy.special.softmax(
        _sharpness(trials, classes[tested]) * margins(learner, rows, classes, known), axis=1
    )
    return Prediction(chances.argmax(axis=1), chances.max(axis=1), trials.argmax(axis=1) == classes[tested])


def margins(learner: Learner, rows: Sparse, classes: Ints, training: Ints) -> Doubles:
    """Rows × classes, after learning from the `training` rows.

    A class with more examples scores higher on every row, so each is measured from what it gives to outsiders.
    """
    scores = learner().fit(rows[training], classes[training]).decision_function(rows)
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    if len(rest := np.delete(scores, training, axis=0)) < MIN_OUTSIDERS:
        return scores
    floors = np.quantile(rest, OUTSIDER_QUANTILE, axis=0)
    return (scores - floors) / ((rest - floors).std() + 1e-9)


def _sharpness(trials: Doubles, truth: Ints) -> float:
    """The scale of margins that best explains the held-out rows. With few of those it stays near the usual."""

    def cost(log_ratio: float) -> float:
        chances = scipy.special.log_softmax(USUAL_SHARPNESS * np.exp(log_ratio) * trials, axis=1)
        return float(2 * np.log1p(log_ratio**2) - chances[np.arange(len(truth)), truth].sum())

    return USUAL_SHARPNESS * float(np.exp(scipy.optimize.minimize_scalar(cost, bounds=(-6, 3)).x))
