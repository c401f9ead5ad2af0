import json
import os
import zlib

import faiss
import numpy as np
import pytest
from making import babble, rows

from zrstream.frames import blanked
from zrstream.index.store import quantiser
from zrstream.index.store.database import Store
from zrstream.index.store.disk import CACHE
from zrstream.index.store.patch_index import PatchIndex
from zrstream.index.store.records import PassageInfo
from zrstream.matching.patch import learn_basis
from zrstream.span import pack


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
                found[lists.get_single_id(number, slot)] = bytes(code)
            else:
                spare += np.count_nonzero(code)
    return found, spare


def all_codes(index):
    for segment in index._segments.values():
        index._need(segment)
    parts = [codes(segment.index) for segment in index._segments.values()]
    return {key: code for part, _ in parts for key, code in part.items()}, sum(spare for _, spare in parts)


RNG = np.random.default_rng(0)
PASSAGES = [rows(babble(RNG, 2000)) for _ in range(6)]


def put(txn, number):
    txn.speech[number], txn.passages[number] = PASSAGES[number], PassageInfo("", 2000, 0, 2000)
    txn.header.next_passage = number + 1


def filled(folder, frames=12_000, second_segment=3):
    """A store of five passages, and its saved index."""
    Store.create(folder)
    store, index = Store(folder), PatchIndex(folder)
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
    centres, vectors = index.patches(PASSAGES[passage], step=900)
    return index.search(centres, vectors, 1, probes=2)[1].tolist() == pack(passage, centres, centres).tolist()


def test_a_search_spans_the_segments_and_reads_only_its_lists(tmp_path, monkeypatch):
    store, _ = filled(tmp_path)
    read, preadv = [], os.preadv
    monkeypatch.setattr(os, "preadv", lambda *arguments: read.append(preadv(*arguments)))
    with store.read() as txn:
        index = PatchIndex(tmp_path)
        assert nearest(index, txn, 0) and nearest(index, txn, 4) and not index.unsaved
    assert 0 < sum(read) < 0.3 * (tmp_path / CACHE).stat().st_size
    store.close()


@pytest.mark.parametrize("first", ["search", "add"])
def test_damaged_lists_are_made_again_when_they_are_met(tmp_path, first):
    store, sound = filled(tmp_path)
    whole = (tmp_path / CACHE).read_bytes()
    (tmp_path / CACHE).write_bytes(whole[:5000] + bytes(len(whole) - 5000))
    with store.write() as txn:
        (index := PatchIndex(tmp_path)).sync(txn)
        assert not index.unsaved and (first == "add" or nearest(index, txn, 1))
        put(txn, 5)
        index.add(5, PASSAGES[5])
        sound.sync(txn)
        assert all_codes(index) == all_codes(sound) and index.size == sound.size
    store.close()


@pytest.mark.parametrize("harm", [b"", b"?"])
def test_a_file_of_the_last_layout_is_used_if_it_is_sound(tmp_path, harm):
    store, index = filled(tmp_path, second_segment=None)
    line = json.dumps({"layout": 2, "generation": index._generation, "passages": list(index._passages.items())})
    data = f"{line}\n".encode() + faiss.serialize_index(index._segments["quantiser"].index).tobytes()
    (tmp_path / CACHE).write_bytes(data + harm + zlib.crc32(data).to_bytes(4, "big"))
    with store.read() as txn:
        assert nearest(loaded := PatchIndex(tmp_path), txn, 2)
        assert bool(loaded.unsaved) == bool(harm) and all_codes(loaded) == all_codes(index)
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
    assert all(segment.lists for segment in index._segments.values()) == (saved := frames > 900)
    with store.write() as txn:
        txn.passages.discard(4)
        txn.speech[1], txn.blanks[1] = blanked(PASSAGES[1], [(500, 900)]), [(500, 900)]
        txn.header.erasures += 1
    PatchIndex(tmp_path).purge(store)
    for added in False, True:
        with store.write() as txn:
            if added:
                put(txn, 5)
            (loaded := PatchIndex(tmp_path)).sync(txn)
            (afresh := PatchIndex(tmp_path / "none")).sync(txn)
            index.sync(txn)
            assert bool(loaded.unsaved) == (added or not saved)
            assert all_codes(index) == all_codes(loaded) == (all_codes(afresh)[0], 0)
    assert not [each for each in all_codes(index)[0] if each >> 24 == 1 and 495 <= each >> 8 & 0xFFFF < 905]
    store.close()
