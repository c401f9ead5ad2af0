import faiss
import numpy as np
import pytest
from making import babble, rows

from zrstream.frames import blanked
from zrstream.index.store import quantiser
from zrstream.index.store.database import Store
from zrstream.index.store.patch_index import PatchIndex
from zrstream.index.store.records import PassageInfo
from zrstream.matching.patch import learn_basis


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


@pytest.mark.parametrize(
    ("frames", "exact_lists", "kind"), [(900, 1500, "IDMap"), (12_000, 1500, "Flat"), (12_000, 4, "Refine")]
)
def test_after_removals_every_kind_of_index_equals_one_built_afresh(tmp_path, monkeypatch, frames, exact_lists, kind):
    monkeypatch.setattr(quantiser, "EXACT_LISTS", exact_lists)
    rng = np.random.default_rng(0)
    passages = [rows(babble(rng, 2000)) for _ in range(6)]
    Store.create(tmp_path)
    store, index = Store(tmp_path), PatchIndex(tmp_path)

    def put(txn, number):
        txn.speech[number], txn.passages[number] = passages[number], PassageInfo("", 2000, 0, 2000)
        txn.header.next_passage = number + 1

    with store.write() as txn:
        txn.arrays["basis"], txn.header.generation = (basis := learn_basis(passages)).view("u1"), "test"
        txn.arrays["quantiser"] = quantiser.train_quantiser(passages, frames, basis, lambda: None)
        for number in range(5):
            put(txn, number)
    index.save(store)
    assert kind in type(faiss.downcast_index(getattr(index._index, "quantizer", index._index))).__name__
    with store.write() as txn:
        txn.passages.discard(4)
        txn.speech[1], txn.blanks[1] = blanked(passages[1], [(500, 900)]), [(500, 900)]
        txn.header.erasures += 1
    PatchIndex(tmp_path).purge(store)
    for added in False, True:
        with store.write() as txn:
            if added:
                put(txn, 5)
            (loaded := PatchIndex(tmp_path)).sync(txn)
            (afresh := PatchIndex(tmp_path / "none")).sync(txn)
            index.sync(txn)
        assert bool(loaded.unsaved) == added
        assert codes(index._index) == codes(loaded._index) == (codes(afresh._index)[0], 0)
    assert not [each for each in codes(index._index)[0] if each >> 24 == 1 and 495 <= each >> 8 & 0xFFFF < 905]
    store.close()
