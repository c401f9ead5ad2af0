import numpy as np

from zrstream.topics.bag import Sparse, weigh
from zrstream.topics.related import Related, diffused
from zrstream.topics.ties import Kernel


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


def test_one_row_and_many_get_the_scores_of_a_kernel_on_their_pool(monkeypatch):
    monkeypatch.setattr("zrstream.topics.related.POOL", 12)
    rng = np.random.default_rng(0)
    bags, voices = (
        weigh(Sparse(rng.poisson(0.5, (30, 200)).astype("f4")), np.ones(200, "f4")),
        rng.random((30, 4), "f4"),
    )
    for many, tabled in (False, 30), (True, 30), (True, 29):
        monkeypatch.setattr("zrstream.topics.related.MAX_TABLED", tabled)
        rows, scores = Related(bags, voices, np.zeros(30, int), many).ranked(0)
        pool = np.sort(np.argsort(-(bags @ bags.T).toarray()[0])[:12])
        expected = diffused(Kernel(bags[pool], voices[pool]).among_anchors)[0]
        assert sorted(rows) == pool[1:].tolist() and np.allclose(
            scores, expected[np.searchsorted(pool, rows)], atol=1e-3
        )
