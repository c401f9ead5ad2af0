"""Matching the names and labels of a user's own catalogue to the recordings of the store."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from zrstream.errors import UsageError
from zrstream.index.ingest.file_states import original_of
from zrstream.index.store.database import Transaction
from zrstream.index.store.records import printable


@dataclass(frozen=True)
class Matched:
    sources: dict[str, str]  # the digest of the indexed recording behind each name in the store that has one
    labels: dict[str, str]  # by digest
    named: set[str]  # the store's names that were given a label
    skipped: dict[str, str]  # why each of the user's names was of no use

    def counts(self) -> dict[str, int]:
        """How many recordings have each label."""
        return dict(Counter(self.labels.values()).most_common())


def match_labels(txn: Transaction, given: Mapping[str, str]) -> Matched:
    """A name may differ in letter case, and lack its folder or its extension, if that leaves one recording.

    Labels with one `label_key` are one label, spelt as it first is.
    """
    sources, states, spellings = {}, {}, defaultdict(list)
    for file in txn.files.values():
        name, recording = printable(file.name), txn.recordings.get(file.digest)
        states[name] = file.state
        if recording and (recording := original_of(txn, recording)).state == "indexed":
            sources[name] = recording.digest
        path = PurePosixPath(_folded(name))
        for form in enumerate((str(path), str(path.parent / path.stem), path.name, path.stem)):
            spellings[form].append(name)

    matched, first = Matched(sources, {}, set(), {}), dict[str, tuple[str, str]]()
    canonical: dict[str, str] = {}
    folder = _folded(printable(txn.header.folder)) + "/"
    for text, label in given.items():
        if not (label := " ".join(label.split())):
            continue
        typed = os.path.normpath(_folded(printable(text))).removeprefix(folder)
        names = [text] if text in states else next(filter(None, (spellings.get((n, typed)) for n in range(4))), [])
        digests = {sources.get(name, "") for name in names}
        if len(digests) > 1:
            raise UsageError(f"{printable(text)} could be {' or '.join(sorted(names)[:3])}: give its full name")
        if not any(digests):
            matched.skipped[text] = f"its state is {states[names[0]]}" if names else "no such file is in the store"
            continue
        digest, label = digests.pop(), canonical.setdefault(label_key(label), label)
        other, said = first.setdefault(digest, (text, label))
        if said != label:
            raise UsageError(
                f"{printable(other)} and {printable(text)} are one recording, but are labelled {said!r} and {label!r}"
            )
        matched.labels[digest] = label
        matched.named.update(names)
    return matched


def too_few(matched: Matched, wanted: str) -> UsageError:
    causes = [f"; {printable(name)}: {reason}" for name, reason in matched.skipped.items()]
    rest = f"; and {len(causes) - 3} more were skipped" if len(causes) > 3 else ""
    return UsageError(f"at least {wanted} are needed{''.join(causes[:3])}{rest}")


def label_key(label: str) -> str:
    """The same for labels that differ only in case, width, spacing or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold()).replace("\\", "/")
