"""The part of the Python API with which people decide: labels, corrections, withdrawals and restrictions."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from zrstream.errors import UsageError
from zrstream.extent import ENDLESS, Extent
from zrstream.index.decisions import anchors, claims, consent, corrections, labels
from zrstream.index.decisions.consent import Reach
from zrstream.index.query import decided
from zrstream.index.query.audience import Audience
from zrstream.index.query.names import Names
from zrstream.index.reader import Reader, StrPath, one_thread
from zrstream.index.refresh import orthography
from zrstream.index.refresh.outline import count_topics
from zrstream.index.store.records import ConsentKind, CorrectionKind, LabelKind, printable
from zrstream.index.store.transaction import Transaction
from zrstream.index.upkeep.opening import PATIENCE_S
from zrstream.index.upkeep.purge import purge
from zrstream.spread import Spread
from zrstream.timebase import FRAME_RATE

log = logging.getLogger(__name__)

Seconds = float | None


class Curator(Reader):
    def label(self, kind: LabelKind, number: int, text: str | None = None, hidden: bool | None = None) -> int:
        """Name a topic or term, or hide a term. Returns the id labelled: an ended id's successor takes its place."""
        with self.labelling([number] * (kind == "term")) as assign:
            return assign(kind, number, text, hidden)

    @contextmanager
    def labelling(self, terms: list[int]) -> Iterator[Callable[[LabelKind, int, str | None, bool | None], int]]:
        """Gives `label` for any topics and these `terms`. All that it does is stored at the end, or none."""
        with self._store.write() as txn:
            yield labels.Labeller(txn, terms).assign

    def namesakes(self) -> list[list[int]]:
        """The groups of topics that have been given one name, and may want merging."""
        with self._store.read() as txn:
            return labels.namesakes(txn)

    def unplaced(self) -> list[decided.Decision]:
        """The decisions that nothing has at present."""
        with self._store.read() as txn:
            return decided.unplaced(txn)

    def merge(self, first: int, second: int, *more: int) -> list[int]:
        """Make topics one, for good. Returns the ids of the corrections."""
        with self._correcting() as txn:
            base, *others = corrections.topic_places(txn, [first, second, *more])
            return [corrections.add(txn, "merge", places, base) for places in others]

    def split(self, topic: int) -> int:
        """Make a topic two, for good. Returns the id of the correction."""
        from zrstream.index.refresh.guidance import halves

        with self._store.read() as txn, one_thread():
            sides = halves(txn, corrections.topic_places(txn, [topic])[0])
        with self._correcting() as txn:
            return corrections.add(txn, "split", *sides)

    def assign(self, name: StrPath, topic: int, start: Seconds = None, end: Seconds = None) -> int:
        """Put a recording, or a stretch of it, in a topic for good. Returns the id of the correction."""
        with self._correcting() as txn:
            places = corrections.file_places(txn, Names(Audience(txn)).find(os.fspath(name)), _stretch(start, end))
            return corrections.add(txn, "assign", places, corrections.topic_places(txn, [topic])[0])

    def last_correction(
        self, kind: CorrectionKind, of: int | StrPath, start: Seconds = None, end: Seconds = None
    ) -> int:
        """The id of the latest correction of a kind that concerns a topic, given by id, or a file."""
        with self._store.read() as txn:
            if isinstance(of, int):
                return corrections.latest(txn, kind, corrections.topic_places(txn, [of])[0])
            file = Names(Audience(txn)).find(os.fspath(of))
            return corrections.latest(txn, kind, corrections.file_places(txn, file, _stretch(start, end)))

    def undo(self, decision: int) -> None:
        """Take back a correction, a label, a transcript or a mark, by its id."""
        with self._correcting() as txn:
            corrections.undo(txn, decision)

    @contextmanager
    def _correcting(self) -> Iterator[Transaction]:
        with self._store.write() as txn:
            before, last = txn.header.corrections, txn.snapshot
            yield txn
        if last and txn.header.corrections != before:
            self._refit(last.model, learn=False)

    def _refit(self, topic_model: str, learn: bool = True) -> None:
        from zrstream.index.refresh.draft import draft_snapshot
        from zrstream.index.refresh.publish import publish

        while True:
            with one_thread():
                draft = draft_snapshot(self._store, topic_model, self.workers)
                with self._store.write() as txn:
                    if publish(txn, draft):
                        break
        with one_thread():
            orthography.update(self._store, learn)

    def reach(
        self, kind: ConsentKind, *names: StrPath, start: Seconds = None, end: Seconds = None, undo: bool = False
    ) -> list[Reach]:
        """All that a withdrawal or a restriction would cover or, with `undo`, all that lifting it would let in."""
        stretch, targets = _stretch(start, end), [] if undo else self._targets(names)
        with self._store.trial() as txn:
            if undo:
                return consent.reach_of(txn, consent.to_lift(txn, kind, _names(txn, names), stretch))
            return consent.reach_of(txn, consent.drafts(txn, kind, targets, stretch, self._survey))

    def full_names(self, *names: StrPath) -> list[str]:
        """As `export files` prints them."""
        with self._store.read() as txn:
            return list(map(printable, _names(txn, names)))

    def covered(self, kind: ConsentKind, *names: StrPath) -> list[str]:
        """Those of the files that are withdrawn, or restricted, in whole or in part."""
        with self._store.read() as txn:
            finder = Names(Audience(txn))
            found = (name for text in names for name in finder.in_folder(os.fspath(text))[:1])
            return [printable(name) for name in found if consent.behind(txn, kind, name)]

    def affected(self, *names: StrPath, start: Seconds = None, end: Seconds = None) -> list[str]:
        """Every file that `forget` would withdraw, in whole or in part."""
        return sorted({each.file for each in self.reach("withdrawal", *names, start=start, end=end)})

    def forget(self, *names: StrPath, start: Seconds = None, end: Seconds = None) -> None:
        """Withdraw recordings, or a stretch of each, wherever that speech is or will be heard."""
        self._impose("withdrawal", names, _stretch(start, end))

    def unforget(self, *names: StrPath, start: Seconds = None, end: Seconds = None, alone: bool = False) -> None:
        """Lift the withdrawals of these files whole or, with `alone`, let in these files and nothing else."""
        self._lift("withdrawal", names, _stretch(start, end), alone)

    def restrict(self, *names: StrPath, start: Seconds = None, end: Seconds = None) -> list[Reach]:
        """Keep recordings, or a stretch of each, out of all that is meant for others. Returns what that covers."""
        return self._impose("restriction", names, _stretch(start, end))

    def unrestrict(self, *names: StrPath, start: Seconds = None, end: Seconds = None, alone: bool = False) -> None:
        self._lift("restriction", names, _stretch(start, end), alone)

    def lift(self, decision: str, trial: bool = False) -> list[Reach]:
        """Take back one withdrawal or restriction, by its id. Returns what it covered; a `trial` changes nothing."""
        with self._store.trial() if trial else self._consenting() as txn:
            if (found := dict(txn.consents.items()).get(decision)) is None:
                raise UsageError(f"there is no withdrawal or restriction {printable(decision)}")
            reach = consent.reach_of(txn, [found])
            if not trial:
                claims.save(txn, [], [found], time.time())
            return reach

    def set_access(self, restricted: Mapping[str, bool]) -> consent.Access:
        """Restrict some files whole and open others, by name, as a catalogue says. All of it is done, or none."""
        with self._store.read() as txn:
            finder = Names(Audience(txn))
            found = {text: finder.in_folder(text) for text in restricted}
        closed = [name for text, names in found.items() if restricted[text] for name in names or [text]]
        targets = [consent.target(self._store, name) for name in closed]
        opened = [name for text, names in found.items() if not restricted[text] for name in names or [text]]
        self._rehearse("restriction", targets, None)
        with self._consenting() as txn:
            made = consent.drafts(txn, "restriction", targets, None, self._survey)
            return consent.set_access(txn, made, opened, [text for text, names in found.items() if not names])

    def _targets(self, names: tuple[StrPath, ...]) -> list[consent.Target]:
        with self._store.read() as txn:
            found = _names(txn, names)
        return [consent.target(self._store, name) for name in found]

    @cached_property
    def _survey(self) -> anchors.Survey:
        return anchors.Survey(Spread(self.workers))

    def _rehearse(self, kind: ConsentKind, targets: list[consent.Target], stretch: Extent | None) -> None:
        """Look for the sounds in the whole archive now, while that holds nobody up."""
        with self._store.trial() as txn:
            consent.drafts(txn, kind, targets, stretch, self._survey)

    def _impose(self, kind: ConsentKind, names: tuple[StrPath, ...], stretch: Extent | None) -> list[Reach]:
        self._rehearse(kind, targets := self._targets(names), stretch)
        with self._consenting() as txn:
            claims.save(txn, consents := consent.drafts(txn, kind, targets, stretch, self._survey))
            txn.header.unpurged |= kind == "withdrawal"  # an earlier version of the file may be in the freed pages
            return consent.reach_of(txn, consents)

    def _lift(self, kind: ConsentKind, names: tuple[StrPath, ...], stretch: Extent | None, alone: bool) -> None:
        if alone and stretch:
            raise UsageError("only a whole file can be let in alone")
        targets = self._targets(names) if alone else []
        with self._consenting() as txn:
            for target in targets:
                consent.admit(txn, kind, target)
            if not alone:
                claims.save(txn, [], consent.to_lift(txn, kind, _names(txn, names), stretch), time.time())

    @contextmanager
    def _consenting(self) -> Iterator[Transaction]:
        with self._store.write() as txn:
            yield txn
            txn.header.revision += 1
            count_topics(txn)
        vars(self).pop("_survey", None)
        if txn.header.unpurged and not purge(self._store, PATIENCE_S):
            log.warning("another program is still reading the old pages: the next `index` or `watch` wipes them")


def _names(txn: Transaction, typed: tuple[StrPath, ...]) -> list[str]:
    finder, decided = Names(Audience(txn)), {name for each in txn.consents.values() for name in each.names}
    texts = [os.fspath(each) for each in typed]
    found = ([text] if text in decided else finder.in_folder(text)[:1] or [finder.find(text).name] for text in texts)
    return list(dict.fromkeys(name for names in found for name in names))


def _stretch(start: Seconds, end: Seconds) -> Extent | None:
    """Whole frames that cover the seconds given. With only a start, it runs to the end; with neither, there is none."""
    if start is None and end is None:
        return None
    if not 0 <= (start := start or 0.0) < min(math.inf if end is None else end, ENDLESS / FRAME_RATE):
        raise UsageError("the start must be from 0 and before the end")
    last = ENDLESS if end is None else math.ceil(round(min(end * FRAME_RATE, ENDLESS), 6))
    stretch = math.floor(round(start * FRAME_RATE, 6)), last
    return None if stretch == (0, ENDLESS) else stretch
