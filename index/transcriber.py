"""The part of the Python API with which people write down what is said: transcripts, sentences and words."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from zrstream.errors import UsageError
from zrstream.index.curator import Curator
from zrstream.index.decisions import labels, lines, sidecars, transcripts
from zrstream.index.decisions.transcripts import Receipt
from zrstream.index.ingest.file_states import signature_of
from zrstream.index.ingest.scan import is_sidecar
from zrstream.index.query.audience import Audience
from zrstream.index.query.names import Names
from zrstream.index.query.sentences import Sentence, frames_in
from zrstream.index.query.spellers import Spellers
from zrstream.index.query.written import word_key
from zrstream.index.reader import StrPath, one_thread
from zrstream.index.refresh import orthography
from zrstream.index.store.records import File, Place, Recording, Sidecar, printable
from zrstream.index.store.transaction import Transaction

MAX_WORD_S = 30
MIN_WORD_FRAMES = 8
SHOWN_NAMES = 3


class Transcriber(Curator):
    def learn(self, source: StrPath, sentences: Iterable[Sentence], spell: bool = True, whole: bool = True) -> Receipt:
        """Take in a transcript, in place of what that `source` gave before. Then `spell`, unless told not to.

        If these are not the `whole` of it, what it gave for other recordings stays.
        """
        given = [each for each in sentences if each.text.strip()]
        with self._store.write() as txn:
            names = Names(Audience(txn))
            heard = cache(lambda file, channel: lines.heard_in(txn, names.find(file), channel))
            places = [(_place(txn, heard(each.file, each.channel), each), _text(each.text)) for each in given]
            if not (kept := [(place, text) for place, text in places if place]):
                reason = "lie past the end of the recording, or in speech that is withdrawn"
                raise UsageError(f"all of its sentences {reason}" if given else "it has no sentences")
            taken = transcripts.replace(txn, _source(txn, source), kept, whole)
        if spell:
            self.spell()
        return replace(taken, left_out=len(given) - len(kept))

    def transcribe(self, file: StrPath, start: float, end: float, text: str, channel: str = "") -> int:
        """Write down one sentence, over any earlier one there. Returns the id of the decision. `spell` learns it."""
        if not (text := _text(text)):
            raise UsageError("the sentence is empty")
        with self._store.write() as txn:
            return lines.add(txn, "sentences", _one_place(txn, file, start, end, channel), text)

    def word(self, text: str, file: StrPath, start: float, end: float, wrong: bool = False, channel: str = "") -> int:
        """Say that this is, or is not, that word. Returns the id of the decision."""
        if not word_key(text := labels.checked(text, "word")):
            raise UsageError("that word has no letters")
        if end - start > MAX_WORD_S:
            raise UsageError(f"a word or phrase lasts at most {MAX_WORD_S} s")
        with self._store.write() as txn:
            place = _one_place(txn, file, start, end, channel)
            if len(frames_in(txn, txn.recordings[place.sound], (place.start, place.end))) < MIN_WORD_FRAMES:
                raise UsageError("there is no speech in that span, or too little for a word")
            return lines.add(txn, "marks", place, text, wrong)

    def recordings_meant(self, wanted: Iterable[Sequence[str]]) -> list[tuple[str, str] | UsageError]:
        """For each list of likely names: the first that has indexed speech, and its full name; or why none has."""
        with self._store.read() as txn:
            names = Names(Audience(txn))
            return [_first_heard(txn, names, likely) for likely in wanted]

    def sidecars(self) -> list[Sidecar]:
        """The files in the watched folder that look like transcripts, as of the last scan."""
        with self._store.read() as txn:
            return sidecars.present(txn)

    def note_read(self, path: StrPath, status: os.stat_result, problem: str, tiers: Sequence[str]) -> None:
        """Remember that a transcript, as it then was, has been read. Only those in the watched folder matter."""
        with self._store.write() as txn:
            if not os.path.isabs(name := _source(txn, path)) and is_sidecar(os.path.basename(name)):
                sidecars.note_read(txn, name, signature_of(status), problem, list(tiers))

    def can_spell(self) -> bool:
        """Whether any collection has learned to."""
        with self._store.read() as txn:
            return bool(Spellers(Audience(txn)).lessons)

    def spelling_is_due(self) -> bool:
        """Whether `spell` may change anything."""
        with self._store.read() as txn:
            return orthography.is_due(txn)

    def spell(self) -> None:
        """Learn from the transcripts as they now are, and spell the topics' words. Nobody waits for it meanwhile."""
        with one_thread():
            orthography.update(self._store)


def _first_heard(txn: Transaction, names: Names, likely: Sequence[str]) -> tuple[str, str] | UsageError:
    """A recording that is withdrawn, or is not yet indexed as it now is, never gives way to a less likely one."""
    errors = []
    for name in likely:
        try:
            for file in names.matches(name)[:1]:
                if file.state == "forgotten" or (file.queued and file.present):
                    return UsageError(f"{printable(file.name)} has no indexed speech: it is {file.state}")
                if _has_changed(txn, file):
                    return UsageError(f"{printable(file.name)} has changed: run `zrstream index` first")
                lines.heard_in(txn, file, "")
                return name, file.name
        except UsageError as error:
            errors.append(error)
    shown = " or ".join(map(printable, list(dict.fromkeys(map(os.path.basename, likely)))[:SHOWN_NAMES]))
    return errors[0] if errors else UsageError(f"no recording named {shown} is in the store")


def _has_changed(txn: Transaction, file: File) -> bool:
    """By size alone, which copying the folder leaves as it is."""
    with suppress(OSError):
        return os.path.getsize(os.path.join(txn.header.folder, file.name)) != file.signature[0]
    return False


def _text(text: str) -> str:
    return labels.checked(text, "sentence", lines.MAX_SENTENCE_CHARACTERS)


def _place(txn: Transaction, recordings: list[Recording], sentence: Sentence) -> Place | None:
    return lines.place_in(txn, recordings, lines.extent_of(sentence.start, sentence.end))


def _one_place(txn: Transaction, name: StrPath, start: float, end: float, channel: str) -> Place:
    file = Names(Audience(txn)).find(os.fspath(name))
    if (place := lines.place_in(txn, lines.heard_in(txn, file, channel), lines.extent_of(start, end))) is None:
        raise UsageError(f"that span is withdrawn, or starts after the end of {printable(file.name)}")
    return place


def _source(txn: Transaction, source: StrPath) -> str:
    """A file of the watched folder goes by its name there, since the folder may move."""
    path = os.path.join(os.path.realpath(os.path.dirname(source)), os.path.basename(source))
    for each in (os.path.abspath(source), path):
        if each.startswith(folder := os.path.join(txn.header.folder, "")):
            return each.removeprefix(folder)
    return path
