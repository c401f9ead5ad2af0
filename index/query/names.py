"""The one rule for the names of files that people type."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath

from zrstream.errors import UsageError
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.query.audience import Audience
from zrstream.index.store.records import File, printable


class Names:
    """A name is as `export files` prints it, or a path.

    It may differ in letter case, and lack its folder or its extension, if that leaves one recording.
    """

    def __init__(self, audience: Audience) -> None:
        self._audience, self._txn = audience, audience.txn

    def find(self, text: str) -> File:
        if not (files := self.matches(text)):
            raise UsageError(
                f"no file named {printable(text)} is in the store; `zrstream export files` lists the names"
            )
        return files[0]

    def in_folder(self, text: str) -> list[str]:
        """Like `matches`, but a file of the folder that no scan has seen yet is found too."""
        for name in self._literal(text):
            if name in self._txn.files or os.path.isfile(os.path.join(self._txn.header.folder, name)):
                return [name]
        return [file.name for file in self.matches(text)]

    def matches(self, text: str) -> list[File]:
        """The files meant, which all hold one recording; the one that results use first."""
        for name in self._literal(text):
            if (file := self._txn.files.get(name)) is not None and self._audience.knows_file(file):
                return [file]
        typed = unicodedata.normalize("NFC", printable(text))  # macOS stores accents apart from their letters
        loose = os.path.normpath(_folded(typed)).removeprefix(_folded(printable(self._txn.header.folder)) + "/")
        keys = [(0, typed), (0, typed.removeprefix("'")), *((form, loose) for form in range(1, 5))]
        files = next(filter(None, map(self._spellings.get, keys)), None) or self._linked(text)
        if len({self._sounds(file) for file in files}) > 1:
            names = sorted(printable(file.name) for file in files)
            raise UsageError(f"{printable(text)} could be {' or '.join(names[:3])}: give its full name")
        return sorted(files, key=lambda file: (file.state != "indexed", file.name))

    def _literal(self, text: str) -> Iterator[str]:
        names = map(os.path.normpath, chain([text, text.removeprefix("'")], self._as_paths(text)))
        return (name for name in names if not name.startswith(("/", "../")))

    def _as_paths(self, text: str) -> Iterator[str]:
        folder = os.path.realpath(self._txn.header.folder)
        real = os.path.join(os.path.realpath(os.path.dirname(text)), os.path.basename(text))
        yield from (os.path.relpath(path, folder) for path in (os.path.abspath(text), real))

    def _linked(self, text: str) -> list[File]:
        """The files that are this path on another disk."""
        namesakes = self._spellings.get((3, _folded(printable(os.path.basename(text)))), [])
        paths = ((file, os.path.join(self._txn.header.folder, file.name)) for file in namesakes)
        return [file for file, path in paths if os.path.realpath(path) == os.path.realpath(text)]

    def _sounds(self, file: File) -> frozenset[str] | str:
        return frozenset(each.original or each.id for each in recordings_of(self._txn, file.digest)) or file.name

    @cached_property
    def _spellings(self) -> dict[tuple[int, str], list[File]]:
        spellings = defaultdict(list)
        for file in filter(self._audience.knows_file, self._txn.files.values()):
            path = PurePosixPath(_folded(exact := unicodedata.normalize("NFC", printable(file.name))))
            for form in enumerate((exact, str(path), str(path.parent / path.stem), path.name, path.stem)):
                spellings[form].append(file)
        return dict(spellings)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold()).replace("\\", "/")
