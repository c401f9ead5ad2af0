"""Matching the names and labels of a user's own catalogue to the recordings of the store."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from zrstream.errors import UsageError
from zrstream.index.decisions.labels import label_key
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.query.audience import Audience
from zrstream.index.query.names import Names
from zrstream.index.store.records import printable


@dataclass(frozen=True)
class Matched:
    sources: dict[str, str]  # the id of the indexed recording behind each name in the store that has one
    labels: dict[str, str]  # by recording
    named: set[str]  # the store's names that were given a label
    skipped: dict[str, str]  # why each of the user's names was of no use

    def counts(self) -> dict[str, int]:
        """How many recordings have each label."""
        return dict(Counter(self.labels.values()).most_common())


def match_labels(audience: Audience, given: Mapping[str, str]) -> Matched:
    """Labels with one `label_key` are one label, spelt as it first is."""
    txn, names, sources = audience.txn, Names(audience), {}
    for file in filter(audience.knows_file, txn.files.values()):
        counted = (txn.recordings[each.original or each.id] for each in recordings_of(txn, file.digest))
        if known := [each for each in counted if each.passages and audience.knows(each) and not file.withdrawn]:
            sources[printable(file.name)] = max(known, key=lambda recording: len(recording.passages)).id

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
