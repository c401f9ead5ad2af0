"""The four learners of Dredze et al. on a store's features: accuracy in ten folds, and from three labels a topic."""

import argparse
from pathlib import Path

import numpy as np
from common import show, true_topics
from sklearn.linear_model import LogisticRegression

from zrstream.index import Archive
from zrstream.index.query.classification import recording_features
from zrstream.topics import classifier

DRAWS, PER_TOPIC, EPOCHS = 20, 3, 10


class Online:
    """Multi-class online learning: each example moves the weights of its class and of its strongest rival."""

    def fit(self, rows, classes):
        self.means = np.zeros((classes.max() + 1, rows.shape[1]))
        self.variances = np.ones_like(self.means)
        for n in np.concatenate([np.random.default_rng(epoch).permutation(len(classes)) for epoch in range(EPOCHS)]):
            part = slice(rows.indptr[n], rows.indptr[n + 1])
            columns, x = rows.indices[part], rows.data[part]
            scores = self.means[:, columns] @ x
            rival = np.where(np.arange(len(scores)) == classes[n], -np.inf, scores).argmax()
            self.update(np.ix_([classes[n], rival], columns), np.array([x, -x]), scores[classes[n]] - scores[rival])
        return self

    def decision_function(self, rows):
        return rows @ self.means.T


class Mira(Online):
    """The least change that gives a margin of 1 (Crammer and Singer 2003)."""

    def update(self, where, x, margin):
        self.means[where] += max(0, 1 - margin) / (x**2).sum() * x


class ConfidenceWeighted(Online):
    """Diagonal, with the variance form of the constraint (Dredze, Crammer and Pereira 2008)."""

    PHI = 1.0

    def update(self, where, x, margin):
        variance, b = (self.variances[where] * x**2).sum(), 1 + 2 * self.PHI * margin
        step = max(0, (np.sqrt(b**2 - 8 * self.PHI * (margin - self.PHI * variance)) - b) / (4 * self.PHI * variance))
        self.means[where] += step * self.variances[where] * x
        self.variances[where] = 1 / (1 / self.variances[where] + 2 * step * self.PHI * x**2)


LEARNERS = {
    "MaxEnt": lambda: LogisticRegression(alpha=1 / 100, class_weight="balanced"),
    "SVM": classifier.support_vector_machine,
    "MIRA": Mira,
    "confidence-weighted": ConfidenceWeighted,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("store", type=Path)
    arguments = parser.parse_args()
    truth = true_topics(arguments.corpus)
    with Archive(arguments.store) as archive:
        digests, rows = recording_features(archive._store)
        with archive._store.read() as txn:
            topics = [truth[Path(txn.recordings[digest].name).stem] for digest in digests]
    classes = np.unique(topics, return_inverse=True)[1]
    for name, learner in LEARNERS.items():
        rng, right = np.random.default_rng(0), []
        for _ in range(DRAWS):
            known = np.concatenate([rng.permutation(np.flatnonzero(classes == c))[:PER_TOPIC] for c in set(classes)])
            guesses = classifier.margins(learner, rows[:, np.unique(rows[known].indices)], classes, known).argmax(
                axis=1
            )
            right.append(np.delete(guesses == classes, known).mean())
        folds = classifier.predict(rows, classes, learner).held_out.mean()
        show(name, {"ten_fold": folds, "three_labels": np.mean(right), "worst_draw": min(right)})


if __name__ == "__main__":
    main()
