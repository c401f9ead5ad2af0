import ctypes
import mmap
import os
from contextlib import closing

import lmdb
import numpy as np
import pytest
from making import babble, drop, rows
from using import rows as table

from zrstream.arrays import address_of
from zrstream.index import Archive
from zrstream.index.store.backend import Mapped
from zrstream.index.store.database import Store
from zrstream.index.store.disk import DATA
from zrstream.index.store.pages import Pages
from zrstream.index.store.read_ahead import speech_around
from zrstream.span import pack
from zrstream.spread import ALONE, Spread


@pytest.fixture(autouse=True)
def every_store_is_large(monkeypatch):
    monkeypatch.setattr("zrstream.index.store.pages.SMALL_BYTES", 0)


def test_a_large_store_gives_the_results_of_a_small_one(tmp_path, monkeypatch):
    def results(name):
        with Archive(tmp_path / name, inbox) as archive:
            archive.take_in()
            archive.refresh()
            return [*table(archive, "links"), *table(archive, "terms"), *archive.search(inbox / "tape01.opus", 4, 4.6)]

    (inbox := tmp_path / "inbox").mkdir()
    drop(inbox, *range(1, 11))
    large = results("large")
    monkeypatch.undo()
    assert len(large) > 200 and large == results("small")


@pytest.mark.parametrize("version", [0, 1])
def test_a_value_in_place_is_the_value_at_any_size_and_with_any_key(tmp_path, version):
    rng = np.random.default_rng(0)
    sizes = [0, 1, *[900] * 3000, *range(1990, 2060), 4079, 4080, 4081, 1_000_000]
    records = {rng.bytes(3 + n % 40): rng.bytes(size) for n, size in enumerate(sizes)}
    with lmdb.open(str(tmp_path), map_size=1 << 27, lib_version=version) as environment:
        with environment.begin(write=True) as raw:
            raw.cursor().putmulti(records.items())
        with environment.begin(buffers=True) as raw:
            backend = Mapped(raw, pages if (pages := Pages(environment, raw)).are_many else None)
            assert bool(backend._root) == (version == 0)
            absent = [b"\0", b"absent", b"\xff" * 50, *(key + b"\0" for key in records), *(key[:2] for key in records)]
            found = backend.scattered([*records, *absent], False, Spread(2))
            assert found == [
                *records.values(),
                *[None] * len(absent),
            ]
            for _ in range(2):
                with environment.begin(write=True) as later:
                    later.cursor().putmulti((key, b"changed") for key in records)
                assert Mapped(raw, backend.pages).scattered(list(records), True, ALONE) == list(records.values())


def cached_share(array):
    start = address_of(array) & -mmap.PAGESIZE
    flags = (ctypes.c_ubyte * (array.nbytes // mmap.PAGESIZE))()
    assert not ctypes.CDLL(None).mincore(ctypes.c_void_p(start), len(flags) * mmap.PAGESIZE, flags)
    return np.mean(np.array(flags) & 1)


@pytest.mark.skipif(not hasattr(os, "posix_fadvise"), reason="the page cache cannot be emptied")
def test_a_candidate_costs_a_few_pages_of_its_passage(tmp_path):
    Store.create(tmp_path)
    speech, store = rows(babble(np.random.default_rng(0), 12_000)), Store(tmp_path)
    with store.write() as txn:
        for passage in range(48):
            txn.speech[passage] = speech
    store.close()
    with open(tmp_path / DATA, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if cached_share(np.memmap(file, mode="r")) > 0.1:
            pytest.skip("this disk keeps its files in memory")
    with closing(Store(tmp_path)) as store, store.read() as txn:
        starts = np.array([3, 7000, 11_990, 5])
        found = speech_around(txn, pack(np.array([24, 24, 24, 99]), starts, starts + 10), 40)
        assert list(found) == [24]
        assert all(found[24][n : n + 10].tobytes() == speech[n : n + 10].tobytes() for n in starts)
        assert 0 < cached_share(found[24]) < 0.1
