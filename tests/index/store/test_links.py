import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zrstream.graph import link
from zrstream.graph.merge import merge
from zrstream.index.store import link_graph
from zrstream.index.store.database import Store
from zrstream.span import pack


def test_adding_links_in_turns_equals_keeping_the_strongest_by_hand(tmp_path, monkeypatch):
    monkeypatch.setattr(link_graph, "BLOCK_LINKS", 40)
    Store.create(tmp_path)
    store = Store(tmp_path)

    @given(st.integers(0, 2**32 - 1))
    def check(seed):
        rng, best = np.random.default_rng(seed), {}
        scores = rng.permutation(np.arange(1024, 2024) / 2048).reshape(4, 250)
        with store.write() as txn:
            txn.links.clear()
            for turn in scores:
                starts = rng.choice([0, 30, 250, 260, 600, 900], 3)[rng.integers(3, size=250)]
                new = np.zeros(250, link.LINK)
                new["interval"], new["other"] = pack(0, starts, starts + 20), pack(rng.integers(1, 60, 250), 0, 20)
                new["score"] = turn
                link_graph.add(txn, link_graph.near(txn, new["interval"]), new)
                for interval, other, score in new[["interval", "other", "score"]].tolist():
                    held = best.setdefault(interval, {})
                    held[other] = max(score, held.get(other, 0))
            stored = link_graph.links_of(txn, 0, 1)[["interval", "other", "score"]].tolist()
        assert stored == [
            (interval, other, held[other])
            for interval, held in sorted(best.items())
            for other in sorted(sorted(held, key=held.get)[-link.MAX_LINKS :])
        ]

    check()
    store.close()


@given(st.integers(0, 2**32 - 1))
def test_merging_equals_sorting_all_again_even_with_ties(seed):
    rng, links = np.random.default_rng(seed), np.zeros(400, link.LINK)
    links["interval"], links["other"] = rng.integers(5, size=400), rng.integers(70, size=400)
    links["score"], links["shift"] = rng.integers(6, size=400), rng.integers(-9, 9, (400, 4))
    stored, new = link.strongest(links[: (cut := rng.integers(400))]), np.sort(links[cut:], order="interval")
    assert merge(stored, new)[0].tobytes() == link.strongest(np.concatenate([stored, new])).tobytes()
