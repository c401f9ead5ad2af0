"""Print the log odds by which `zrstream.topics.trust` weighs a stretch's topic: python tools/fit_weights.py

They are a logistic regression on simulated archives, whose subjects run from plain to all but hidden. A stretch is
right if its subject is the commonest in the topic that it was put in. No recording is used.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression

from zrstream.arrays import Ints
from zrstream.topics.bag import Sparse, weigh
from zrstream.topics.seeding import seed_topics
from zrstream.topics.ties import Kernel
from zrstream.topics.trust import MAX_RIVALS, likeness, own_and_rivals, signs

ARCHIVES, COMMON_WORDS, SUBJECT_WORDS = 800, 3000, 150


def zipf(size: int) -> np.ndarray:
    shares = 1 / np.arange(10, size + 10)
    return shares / shares.sum()


def vocabularies(count: int, random: np.random.Generator) -> np.ndarray:
    words = np.zeros((count, COMMON_WORDS))
    for row in words:
        row[random.choice(COMMON_WORDS, SUBJECT_WORDS, replace=False)] = zipf(SUBJECT_WORDS)
    return words


def archive(random: np.random.Generator) -> tuple[Sparse, Ints]:
    """Bags, and the main subject of each. A stretch strays into other subjects, and shares words for other reasons."""
    count, members = random.integers(3, MAX_RIVALS), random.integers(5, 30)
    subjects = np.append(np.arange(count), random.integers(count, size=count * (members - 1)))
    # A story, a place or a voice has words of its own, whatever the subject.
    strands = random.integers(count * random.integers(1, 4), size=len(subjects))
    words, strand_words = vocabularies(count, random), vocabularies(strands.max() + 1, random)
    straying = random.beta(1, random.uniform(1, 6), (len(subjects), 1))
    mixtures = (1 - straying) * np.eye(count)[subjects] + straying * random.dirichlet([0.2] * count, len(subjects))
    telling = np.exp(random.uniform(np.log(0.04), np.log(0.4)))
    beside = random.uniform(0, 0.5)
    rates = telling * ((1 - beside) * mixtures @ words + beside * strand_words[strands])
    rates += (1 - telling) * zipf(COMMON_WORDS)
    counts = random.poisson(rates * random.lognormal(np.log(300), 0.5, (len(subjects), 1)))
    spread = (counts > 0).sum(axis=0)
    rarity = np.log((len(subjects) + 1) / spread.clip(1)) * (spread > 1)
    return weigh(Sparse(counts.astype(np.float32)), rarity.astype(np.float32)), subjects


def main() -> None:
    random, features, right = np.random.default_rng(0), [], []
    for _ in range(ARCHIVES):
        bags, subjects = archive(random)
        topics = seed_topics(bags, int(subjects.max()) + 1, None, True)
        alike = likeness(Kernel(bags), topics, np.arange(len(topics)))[1]
        commonest = np.array([np.bincount(subjects[topics == topic]).argmax() for topic in range(topics.max() + 1)])
        features.append(signs(*own_and_rivals(alike, topics), len(topics)))
        right.append(subjects == commonest[topics])
    model = LogisticRegression().fit(np.concatenate(features), np.concatenate(right))
    print("ODDS, BIAS = ({:.1f}, {:.1f}, {:.1f}), {:.1f}".format(*model.coef_[0], *model.intercept_))


if __name__ == "__main__":
    main()
