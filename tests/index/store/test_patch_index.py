import os

import faiss
import numpy as np
import pytest
from making import babble, rows

from zrstream.frames import blanked
from zrstream.index.store import patch_file, quantiser
from zrstream.index.store.database import Store
from zrstream.index.store.disk import CACHE, cache_files
from zrstream.index.store.lists import Lists
from zrstream.index.store.patch_index import PatchIndex
from zrstream.index.store.records import PassageInfo
from zrstream.matching.patch import learn_basis, patch_centres, patches
from zrstream.span import pack
from zrstream.spread import ALONE, Spread


@pytest.fixture(autouse=True)
def two_passages_a_file(monkeypatch):
    monkeypatch.setattr("zrstream.index.store.segment.FILE_PATCHES", 1000)
    monkeypatch.setattr("zrstream.index.store.segment.FILLED_PATCHES", 500)


def codes(index):
    """By id, and with every byte that holds no code."""
    if not isinstance(index, faiss.IndexIVF):
        return dict(zip(faiss.vector_to_array(index.id_map), map(bytes, index.index.reconstruct_n()), strict=True)), 0
    lists, packer, found, spare = faiss.downcast_InvertedLists(index.invlists), index.get_CodePacker(), {}, 0
    for number in range(index.nlist):
        size = lists.list_size(number)
        for slot in range(-(-size // packer.nvec) * packer.nvec):
            blocks = faiss.rev_swig_ptr(lists.get_codes(number), (slot // packer.nvec + 1) * packer.block_size)
            code = packer.unpack_1(blocks[None, -packer.block_size :], slot % packer.nvec)
            if slot < size:
                found[lists.get_single_id(number, slot)] = number, bytes(code)
            else:
                spare += np.count_nonzero(code)
    return found, spare


def all_codes(index):
    index._mending(lambda: [each.fill(np.arange(each.lists.count), ALONE) for each in index._segments])
    parts = [codes(segment.lists.index) for segment in index._segments]
    sketches = {passage: bytes(sketch) for passage, sketch in index.sketches().arrays.items()}
    return {key: code for part, _ in parts for key, code in part.items()}, sum(spare for _, spare in parts), sketches


RNG = np.random.default_rng(0)
PASSAGES = [rows(babble(RNG, 2000)) for _ in range(8)]


def put(txn, number):
    txn.speech[number], txn.passages[number] = PASSAGES[number], PassageInfo("", 2000, 0, 2000)
    txn.header.next_passage = number + 1


def filled(folder, frames=12_000, second_segment=3):
    """A store of five passages, and its saved index."""
    Store.create(folder)
    store, index = Store(folder), PatchIndex(folder, spread=Spread(2))
    with store.write() as txn:
        txn.arrays["basis"] = (basis := learn_basis(PASSAGES)).view("u1")
        quantiser.replace_quantisers(txn, quantiser.train_quantiser(PASSAGES, 12_000, frames, basis, lambda: None))
        for number in range(5):
            if number == second_segment:
                quantiser.add_quantiser(txn, quantiser.train_quantiser(PASSAGES, 12_000, 30_000, basis, lambda: None))
            put(txn, number)
    index.save(store)
    return store, index


def nearest(index, txn, passage):
    index.sync(txn)
    centres, found = index.search(index.ask(PASSAGES[passage], step=900, probes=2), 1)
    return len(found) == 3 and found.tolist() == pack(passage, centres, centres).tolist()


@pytest.mark.parametrize("coarse", ["", "(PQ48x4fs,RFlat)"], ids=["flat centroids", "coded centroids"])
def test_filing_in_turns_gives_the_lists_that_faiss_makes(coarse):
    vectors = patches(PASSAGES[0], patch_centres(PASSAGES[0]["time"], 1), learn_basis(PASSAGES))
    (own := faiss.index_factory(96, f"IVF16{coarse},PQ48x4fs", faiss.METRIC_INNER_PRODUCT)).train(vectors)
    lists, ids = Lists.of(faiss.serialize_index(own)), 7 * np.arange(len(vectors))
    cosines = vectors @ own.quantizer.reconstruct_n().T
    assert np.take_along_axis(cosines, lists.nearest(vectors, 3), 1) == pytest.approx(
        -np.sort(-cosines)[:, :3], abs=1e-4
    )
    numbers = own.quantizer.assign(vectors, 1).ravel()
    for turn in np.split(np.arange(len(vectors)), [1, 1, 40, 700]):
        turn = turn[np.argsort(numbers[turn], kind="stable")]
        lists.append(numbers[turn], ids[turn], lists.encode(vectors[turn]))
    own.add_with_ids(vectors, ids)
    assert codes(lists.index) == codes(own)


def test_a_search_spans_the_segments_and_reads_only_its_lists(tmp_path, monkeypatch):
    store, _ = filled(tmp_path)
    read, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda handle, size, at: read.append(size) or pread(handle, size, at))
    with store.read() as txn:
        index = PatchIndex(tmp_path)
        assert nearest(index, txn, 0) and nearest(index, txn, 4) and not index.unsaved
    assert 0 < sum(read) < 0.3 * sum(path.stat().st_size for path in cache_files(tmp_path))
    store.close()


@pytest.mark.parametrize("first", ["search", "add"])
@pytest.mark.parametrize("place", [0.001, 0.02, 0.06, 0.5], ids=["heading", "table", "sketches", "lists"])
def test_one_wrong_bit_is_found_and_the_file_is_made_again(tmp_path, first, place):
    store, sound = filled(tmp_path)
    damaged = bytearray((tmp_path / CACHE).read_bytes())
    damaged[int(place * len(damaged))] ^= 4
    (tmp_path / CACHE).unlink()
    (tmp_path / CACHE).write_bytes(damaged)
    with store.write() as txn:
        (index := PatchIndex(tmp_path)).sync(txn)
        assert first == "add" or nearest(index, txn, 1)
        put(txn, 5)
        index.add(5, PASSAGES[5])
        sound.sync(txn)
        assert all_codes(index) == all_codes(sound)
    index.save(store)
    with store.read() as txn:
        (loaded := PatchIndex(tmp_path)).sync(txn)
        assert all_codes(loaded) == all_codes(sound) and not loaded.unsaved
    store.close()


def test_a_change_rewrites_only_the_file_that_it_concerns(tmp_path):
    def files():
        return {(path.name, path.stat().st_ino, path.stat().st_size) for path in cache_files(tmp_path)}

    store, index = filled(tmp_path, second_segment=None)
    before = files()
    with store.write() as txn:
        put(txn, 5)
    index.save(store, least=1000)
    assert len(before) == 3 and files() == before
    index.save(store)
    grown = files()
    assert [name for name, *_ in before - grown] == [f"{CACHE}.2"]
    with store.write() as txn:
        txn.passages.discard(2)
    patch_file.purge(store)
    assert [name for name, *_ in grown - files()] == [f"{CACHE}.1"] and len(files()) == 3
    store.close()


def test_a_reader_that_stays_takes_what_the_writer_has_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("zrstream.index.store.patch_index.REPLAYED_PASSAGES", 1)
    (store, index), reader = filled(tmp_path, second_segment=None), PatchIndex(tmp_path)
    for numbers, unsaved in ((), False), ((5,), True), ((6, 7), False):
        with store.write() as txn:
            for number in numbers:
                put(txn, number)
        index.save(store)
        with store.read() as txn:
            reader.sync(txn)
            assert bool(reader.unsaved) == unsaved and all_codes(reader) == all_codes(index)
    store.close()


def test_a_search_that_runs_out_of_memory_leaves_no_list_half_filled(tmp_path, monkeypatch):
    store, sound = filled(tmp_path)
    read, pread = [], os.pread

    def failing(*arguments):
        read.append(arguments)
        if len(read) == 5:
            raise MemoryError
        return pread(*arguments)

    monkeypatch.setattr(os, "pread", failing)
    with store.read() as txn:
        (index := PatchIndex(tmp_path)).sync(txn)
        with pytest.raises(MemoryError):
            all_codes(index)
        assert all_codes(index) == all_codes(sound)
        assert sum(each.lists._sizes.sum() for each in index._segments) == len(all_codes(sound)[0])
    store.close()


def test_a_segment_of_abandoned_work_is_dropped(tmp_path):
    store, index = filled(tmp_path, second_segment=None)
    before = all_codes(index)
    with store.trial() as txn:
        quantiser.add_quantiser(txn, txn.arrays["quantiser"])
        index.sync(txn)
        put(txn, 5)
        index.add(5, PASSAGES[5])
    with store.read() as txn:
        index.sync(txn)
        assert all_codes(index) == before and len(index._segments) == 1
    store.close()


@pytest.mark.parametrize(("frames", "second_segment"), [(900, None), (12_000, None), (12_000, 3)])
def test_after_removals_every_kind_of_index_equals_one_built_afresh(tmp_path, frames, second_segment):
    store, index = filled(tmp_path, frames, second_segment)
    assert all(segment.lists.count > 1 for segment in index._segments) == (frames > 900)
    gone, kept = ([bytes(index.sketches().arrays[n][600:800]) for n in numbers] for numbers in ((1, 4), (0, 3)))
    with store.write() as txn:
        txn.passages.discard(4)
        txn.speech[1], txn.blanks[1] = blanked(PASSAGES[1], [(500, 900)]), [(500, 900)]
        txn.header.erasures += 1
    patch_file.purge(store)
    left = b"".join(path.read_bytes() for path in cache_files(tmp_path))
    assert [each in left for each in gone + kept] == [False, False, True, True]
    for added in False, True:
        with store.write() as txn:
            if added:
                put(txn, 5)
            (loaded := PatchIndex(tmp_path)).sync(txn)
            (afresh := PatchIndex(tmp_path / "none")).sync(txn)
            index.sync(txn)
            assert all_codes(index) == all_codes(loaded) == all_codes(afresh) and not all_codes(index)[1]
    assert not [each for each in all_codes(index)[0] if each >> 24 == 1 and 495 <= each >> 8 & 0xFFFF < 905]
    store.close()
