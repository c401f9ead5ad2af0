"""The patches of consecutive passages, under one quantiser. Its lists are filled as they are first searched."""

from pathlib import Path

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.extent import touches
from zrstream.index.store import patch_file
from zrstream.index.store.lists import Lists
from zrstream.index.store.patch_file import Blanks, Coded, Entries, PatchFile
from zrstream.index.store.quantiser import Quantiser
from zrstream.matching.patch import PATCH_FRAMES, patch_centres
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.matching.sketch import Sketch, sketch_of
from zrstream.span import pack
from zrstream.spread import Spread, blocks

FILE_PATCHES = 2_000_000  # a file takes no more passages past this; it then has 50 hours in 70 MB
FILLED_PATCHES = 1_000_000  # that one thread reads at a time, roughly
WHOLE_SHARE = 0.4  # reading so many of the lists one by one is no faster than reading all


class Segment:
    """It holds the passages of its `files`, and those in `unsaved`."""

    def __init__(self, name: str, quantiser: Quantiser) -> None:
        self.name, self.lists = name, Lists.of(quantiser)
        self.files: list[PatchFile] = []
        self.unsaved: dict[int, Coded] = {}
        self._filled = np.zeros(self.lists.count, bool)

    @property
    def blanks(self) -> Blanks:
        parts: list[PatchFile | Coded] = [*self.files, *self.unsaved.values()]
        return {passage: blank for part in parts for passage, blank in part.blanks.items()}

    def attach(self, files: list[PatchFile], blanks: Blanks) -> None:
        """Start again from some files, and from those of its unsaved passages that are as in `blanks`."""
        self.files, saved = files, {passage for file in files for passage in file.blanks}
        self.unsaved = {
            n: each for n, each in self.unsaved.items() if n not in saved and blanks.get(n) == each.blanks[n]
        }
        self._empty()

    def _empty(self) -> None:
        self.lists.clear()
        self._filled[:] = False

    def entries(self, passage: int, centres: Ints, vectors: Floats, lists: Ints) -> Entries:
        """Of some patches of a passage, given the list of each. Safe in any thread."""
        words = np.column_stack([pack(passage, centres, centres), self.lists.encode(vectors).view(np.int64)])
        return Entries(lists, words)

    def add(self, passage: int, rows: Posteriorgram, entries: list[Entries]) -> None:
        coded = Coded({passage: len(_blank(rows))}, {passage: sketch_of(rows)}, Entries.joined(entries))
        self.unsaved[passage] = coded
        self._append(coded.entries.only(self._filled[coded.entries.lists]))

    def _append(self, entries: Entries) -> None:
        self.lists.append(entries.lists, entries.words[:, 0].copy(), entries.words.view(np.uint8)[:, 8:])

    def fill(self, probed: Ints, spread: Spread) -> None:
        """Have some lists in FAISS."""
        (wanted := np.zeros_like(self._filled))[probed] = True
        wanted = (wanted | (wanted.mean() > WHOLE_SHARE)) & ~self._filled
        if not wanted.any():
            return
        recent = [each.entries.only(wanted[each.entries.lists]) for each in self.unsaved.values()]
        recent = [Entries.joined(recent)] if recent else []

        def fill(lists: Ints) -> None:
            for file in self.files:
                file.request(lists)
            parts = [file.entries(lists) for file in self.files]
            parts += [each.only((lists[0] <= each.lists) & (each.lists <= lists[-1])) for each in recent]
            if parts:
                self._append(Entries.joined(parts))

        patches = sum(file.patches for file in self.files)
        try:
            self.lists.reserve(wanted * sum(file.sizes for file in self.files if not file.has_unwanted))
            spread(fill, blocks(np.flatnonzero(wanted), 1 + len(wanted) * FILLED_PATCHES // (1 + patches)))
        except BaseException:  # some lists are half filled
            self._empty()
            raise
        self._filled |= wanted

    def sketches(self) -> dict[int, Sketch]:
        parts = [*(file.sketches() for file in self.files), *(each.sketches for each in self.unsaved.values())]
        return {passage: sketch for part in parts for passage, sketch in part.items()}

    def save(self, folder: Path, generation: str) -> None:
        """Move the unsaved passages into the last file while that has room, and then into new ones."""
        self.files = [file.cleaned() for file in self.files]
        while self.unsaved:
            last = self.files[-1] if self.files and self.files[-1].patches < FILE_PATCHES else None
            sizes = np.cumsum(
                [last.patches if last else 0, *(len(each.entries.lists) for each in self.unsaved.values())]
            )
            taken = list(self.unsaved)[: np.searchsorted(sizes, FILE_PATCHES)]
            parts = [*([last.whole()] if last else []), *map(self.unsaved.__getitem__, taken)]
            path = last.path if last else patch_file.free_path(folder)
            written = patch_file.write(path, generation, self.name, self.lists.count, parts)
            self.files = [*(file for file in self.files if file is not last), written]
            for passage in taken:
                del self.unsaved[passage]


def indexed_centres(rows: Posteriorgram) -> Ints:
    """Those of the patches that hold no withdrawn frame."""
    centres, runs = patch_centres(rows["time"]), [(frame, frame + 1) for frame in _blank(rows).tolist()]
    return centres[~touches(centres - PATCH_FRAMES // 2, centres + PATCH_FRAMES // 2, runs)] if runs else centres


def _blank(rows: Posteriorgram) -> Ints:
    return np.flatnonzero(rows["root"][:, 0] == 0)
