"""How many of the strong links of an exhaustive search the FAISS filter keeps, in a store's first minutes of speech."""

import argparse
from pathlib import Path

import numpy as np
from common import show

from zrstream.addresses import Addresses
from zrstream.index import Archive
from zrstream.index.ingest.linker import earlier_candidates
from zrstream.index.store.patch_index import PatchIndex
from zrstream.matching.dotplot import THRESHOLD, dotplot
from zrstream.matching.match import Matches, verify
from zrstream.matching.patch import PATCH_FRAMES
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import end_of, pack, passage_of, start_of
from zrstream.timebase import FRAME_RATE

RUN = 8


def exhaustive(passage: int, speech: dict[int, Posteriorgram]) -> Matches:
    """Verify every place in the full dotplots where most of a short diagonal is set."""
    rows, found = speech[passage], []
    for other in (other for other in speech if other <= passage):
        dots = (dotplot(rows, speech[other]) > THRESHOLD).view(np.uint8)
        height, width = dots.shape[0] - RUN, dots.shape[1] - RUN
        i, j = np.nonzero(sum(dots[k : k + height, k : k + width] for k in range(RUN)) >= RUN - 2)
        i, j = (axis[(j < i - PATCH_FRAMES) | (other < passage)] + RUN // 2 for axis in (i, j))
        found.append(verify(passage, rows, i, pack(other, j, j), Addresses(speech)))
    return np.concatenate(found)


def kept(match: np.void, among: Matches) -> bool:
    same = np.ones(len(among), bool)
    for side in "ab":
        x, y = match[side], among[side]
        shared = np.minimum(end_of(x), end_of(y)) - np.maximum(start_of(x), start_of(y))
        same &= (passage_of(x) == passage_of(y)) & (2 * shared >= end_of(x) - start_of(x))
    return bool(same.any())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--minutes", type=float, default=20)
    arguments = parser.parse_args()
    scores, hits, speech = [], [], {}
    with Archive(arguments.store) as archive, archive._store.read() as txn:
        (index := PatchIndex(arguments.store)).restart(txn)
        for passage, rows in txn.speech.items():
            if sum(map(len, speech.values())) >= arguments.minutes * 60 * FRAME_RATE:
                break
            speech[passage] = rows
            filtered = verify(passage, rows, *earlier_candidates(index, passage, rows), Addresses(speech))
            for match in exhaustive(passage, speech):
                scores.append(match["score"])
                hits.append(kept(match, filtered))
    for floor in (0.8, 0.75, 0.7, 0.6):
        chosen = np.array(hits)[np.array(scores) >= floor]
        show(f"score {floor} or more", {"links": len(chosen), "kept": chosen.mean()})


if __name__ == "__main__":
    main()
