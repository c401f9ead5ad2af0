"""Matching the names and labels of a user's own catalogue to the recordings of the store."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import unquote

from zrstream.errors import UsageError
from zrstream.index.decisions.labels import label_key
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.query.audience import Audience
from zrstream.index.query.names import Names
from zrstream.index.store.records import Recording, printable

MAX_NAME = 1000
_PART = re.compile(r"[-_ .]|(?<=\d)[a-z]$")  # what follows an item's id in the name of one of its files
_LIST = re.compile(r"[;|,\n]")
_LINK = re.compile(r"(https?|ftp|file)://")


@dataclass(frozen=True)
class Matched:
    sources: dict[str, str]  # the id of the indexed recording behind each name in the store that has one
    labels: dict[str, str]  # by recording
    named: set[str]  # the store's names that were given a label
    skipped: dict[str, str]  # why each of the user's names was of no use

    def counts(self) -> dict[str, int]:
        """How many recordings have each label."""
        return dict(Counter(self.labels.values()).most_common())


def recordings_by_name(audience: Audience) -> dict[str, list[Recording]]:
    """For each file with speech, the recordings that have it. A copy has its original's."""
    txn, found = audience.txn, {}
    for file in filter(audience.knows_file, txn.files.values()):
        counted = (txn.recordings[each.original or each.id] for each in recordings_of(txn, file.digest))
        if known := [each for each in counted if each.passages and audience.knows(each) and not file.withdrawn]:
            found[printable(file.name)] = known
    return found


def files_meant(audience: Audience, cells: Iterable[str]) -> dict[str, list[str]]:
    """A cell may hold a name, a link or a list of those. An item's id or folder stands for all its files."""
    names, heard, items = Names(audience), recordings_by_name(audience), defaultdict[str, list[str]](list)
    for name in heard:
        path = PurePosixPath(_key(name))
        starts = (path.stem[: part.start()] for part in _PART.finditer(path.stem))
        ids = (start for start in starts if any(map(str.isdigit, start)))
        for key in {path.stem, *ids, *map(str, path.parents[:-1]), *path.parts[:-1]}:
            items[key].append(name)

    def meant(text: str) -> list[str]:
        text = unquote(text.partition("?")[0].rpartition("/")[2]) if _LINK.match(text) else text
        stem = (path := PurePosixPath(_key(text))).stem
        if len(text) > MAX_NAME or "\0" in text or not (stem in items or path.name in items):
            return []
        with suppress(UsageError):  # namesakes in two folders are not one item
            own = names.matches(text) or names.matches(path.name) or (names.matches(stem) if path.suffix else [])
            if own:
                return [name for file in own if (name := printable(file.name)) in heard][:1]
            return sorted(items.get(str(path), []))
        return []

    found = {}
    for cell in set(cells):
        parts = (part.strip() for part in _LIST.split(cell))
        if files := meant(cell) or [file for part in parts if part and part != cell for file in meant(part)]:
            found[cell] = list(dict.fromkeys(files))
    return found


def _key(text: str) -> str:
    return label_key(text.replace("\\", "/"))


def match_labels(audience: Audience, given: Mapping[str, str]) -> Matched:
    """Labels with one `label_key` are one label, spelt as it first is."""
    names, sources = Names(audience), {}
    for name, known in recordings_by_name(audience).items():
        sources[name] = max(known, key=lambda recording: len(recording.passages)).id
    matched, first = Matched(sources, {}, set(), {}), dict[str, tuple[str, str]]()
    canonical: dict[str, str] = {}
    for text, label in given.items():
        if not (label := " ".join(label.split())):
            continue
        files = names.matches(text)
        if not files or (recording := sources.get(printable(files[0].name))) is None:
            matched.skipped[text] = f"its state is {files[0].state}" if files else "no such file is in the store"
            continue
        label = canonical.setdefault(label_key(label), label)
        other, said = first.setdefault(recording, (text, label))
        if said != label:
            raise UsageError(
                f"{printable(other)} and {printable(text)} are one recording, but are labelled {said!r} and {label!r}"
            )
        matched.labels[recording] = label
        matched.named.update(printable(file.name) for file in files)
    return matched


def too_few(matched: Matched, wanted: str) -> UsageError:
    causes = [f"; {printable(name)}: {reason}" for name, reason in matched.skipped.items()]
    rest = f"; and {len(causes) - 3} more were skipped" if len(causes) > 3 else ""
    return UsageError(f"at least {wanted} are needed{''.join(causes[:3])}{rest}")
