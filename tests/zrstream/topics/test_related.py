import numpy as np

from zrstream.topics.bag import Sparse, weigh
from zrstream.topics.related import Related


def ranked(counts, collections, row):
    bags = weigh(Sparse(counts.astype("f4")), np.ones(counts.shape[1], "f4"))
    return Related(bags, np.eye(len(counts), 50, dtype="f4"), np.array(collections)).ranked(row)


def test_another_language_moves_no_score_and_a_bilingual_recording_is_found_from_both():
    rng = np.random.default_rng(0)
    own, other = (rng.poisson(0.5, (20, 200)) for _ in range(2))
    both = np.block([[own, 0 * own], [0 * other, other], [own[:1], other[:1]]])
    alone, beside = ranked(own, [0] * 20, 0), ranked(both[:40], [0] * 20 + [1] * 20, 0)
    assert alone[0].tolist() == beside[0].tolist() and np.allclose(alone[1], beside[1], atol=1e-4)
    assert [ranked(both, [0] * 20 + [1] * 21, row)[0][0] for row in (0, 20)] == [40, 40]
