"""Taking in one file: matched beside the store, and then written in one short transaction."""

import time
from collections.abc import Callable
from dataclasses import replace

from zrstream.audio.overlap import Finder, copy_offset
from zrstream.encoder.passage import Passage
from zrstream.encoder.sound import Analysis, Sound
from zrstream.extent import Extent, touches
from zrstream.index.decisions import anchors, claims, tracking
from zrstream.index.ingest import erase, file_states, succession
from zrstream.index.ingest.frontend import units_of
from zrstream.index.ingest.matcher import Matcher
from zrstream.index.ingest.reading import Reading
from zrstream.index.refresh.fold_in import fold_in_passages
from zrstream.index.store.database import Store
from zrstream.index.store.records import Content, File, PassageInfo, Recording
from zrstream.index.store.transaction import Transaction
from zrstream.matching.posteriorgram import posteriorgram
from zrstream.spread import ALONE, Spread

MAX_UNSAVED = 40_000  # patches, or about an hour; a search or a restart replays them in half a second


class Ingester:
    """For the holder of the `WriterLock`. `progress` is called often, and may raise to abandon the work in hand."""

    def __init__(self, store: Store, progress: Callable[[], object] = lambda: None, spread: Spread = ALONE) -> None:
        self._store, self._progress, self._spread = store, progress, spread
        self._matcher = Matcher(store.path, self._step, spread)

    def _step(self) -> None:
        self._progress()
        self._store.check_current()

    def ingest(self, reading: Reading) -> File:
        return self._store.change(lambda txn: self._take_in(txn, reading))

    def _take_in(self, txn: Transaction, reading: Reading) -> File:
        file = txn.files.get(reading.name) or File(reading.name, reading.signature)
        file.signature, file.present = reading.signature, True
        if reading.error or (reading.analysis and not reading.analysis.seconds and file.digest):
            # What the file held before stays, until other audio takes its place.
            file.queued, file.error, file.passing = False, reading.error or "it holds no audio now", reading.passing
            file_states.save_file(txn, file)
        elif reading.analysis is None and reading.digest not in txn.contents:  # it was swept away meanwhile
            file_states.queue(txn, file)
        else:
            self._replace(txn, file, reading)
        claims.mark_names(txn, [file.name])
        return txn.files[file.name]

    def _replace(self, txn: Transaction, file: File, reading: Reading) -> None:
        """Let a name hold what was read, and store whatever of its speech is new and not withdrawn."""
        former = file.digest if file.digest != reading.digest else ""
        if former:
            file_states.detach(txn, file)
        content, sounds = txn.contents.get(reading.digest), dict[str, Sound]()
        if reading.analysis and (not content or file_states.lacks_speech(txn, content.digest)):
            content, sounds = self._register(txn, reading.digest, reading.analysis, former)
        assert content is not None
        file_states.attach(txn, file, content)
        originals = {each: txn.recordings[each].original for each in sounds}
        fresh = [
            each for each, original in originals.items() if not original or txn.recordings[original].content == former
        ]
        tracking.track(txn, file.name, reading.inode, txn.contents[reading.digest], fresh)
        claims.enforce(txn, set(sounds))
        if sounds and self._succeeds(txn, reading.digest, former):
            sounds = {}
        for each, sound in sounds.items():
            if (recording := txn.recordings[each]).name and file_states.needs_reading(recording):
                self._add_speech(txn, recording, sound)
        if sounds:
            file_states.attach(txn, txn.files[file.name], txn.contents[reading.digest])

    def _register(
        self, txn: Transaction, digest: str, analysis: Analysis, former: str
    ) -> tuple[Content, dict[str, Sound]]:
        """Give each sound a recording, as yet without speech, and find the copies among them."""
        content = txn.contents.get(digest) or Content(digest, analysis.seconds)
        added = min((recording.added for recording in file_states.recordings_of(txn, digest)), default=time.time())
        erase.delete_recordings(txn, content)
        content.seconds, content.note, sounds = analysis.seconds, analysis.note, {}
        for sound in analysis.sounds:
            each = anchors.new_sound(txn, digest, sound.channel, sound.fingerprint)
            recording = Recording(each, digest, analysis.seconds, added, sound.channel)
            if (found := self._original(txn, sound, former)) is not None:
                original, recording.offset = found
                recording.original = original.id
                original.copies.append(each)
                txn.recordings[original.id] = original
            txn.recordings[each], sounds[each] = recording, sound
            txn.header.channels |= bool(sound.channel)
            content.recordings.append(each)
            anchors.introduce(txn, each)
        txn.contents[digest] = content
        return content, sounds

    def _original(self, txn: Transaction, sound: Sound, former: str) -> tuple[Recording, int] | None:
        """The indexed recording that this is a copy of, and where it starts there."""
        suspects = [recording.id for recording in file_states.recordings_of(txn, former)]
        if txn.header.units_stage:
            sources = self._matcher.sources(txn, sound.passages[len(sound.passages) // 2])
            suspects += [txn.passages[passage].recording for passage in sources]
        else:
            suspects += txn.recordings.keys()
        for recording in (txn.recordings[each] for each in dict.fromkeys(suspects)):
            if (
                recording.passages
                and (offset := copy_offset(sound.fingerprint, txn.fingerprints[recording.id])) is not None
            ):
                return recording, offset
        return None

    def _succeeds(self, txn: Transaction, digest: str, former: str) -> bool:
        """Take over the recordings of a vanished file with the same sound. Failing that, end an earlier version."""
        recordings = file_states.recordings_of(txn, digest)
        originals = [txn.recordings[recording.original].content for recording in recordings if recording.original]
        for old in (txn.contents[each] for each in dict.fromkeys(originals)):
            if succession.is_vacant(txn, old) and succession.hand_over(txn, old, txn.contents[digest]):
                return True
        if former and not (old := txn.contents[former]).names and not succession.hand_over_to_a_copy(txn, old):
            finder = Finder(*(txn.fingerprints[each] for each in old.recordings))
            if any(finder.overlaps(txn.fingerprints[new.id]) for new in recordings):
                erase.delete_content(txn, old)
        return False

    def _add_speech(self, txn: Transaction, recording: Recording, sound: Sound) -> None:
        """Speech that comes before there are units is only stored; it is matched when they are learned."""
        passages = [kept for passage in sound.passages if len(kept := _without(passage, recording.withdrawn))]
        self._matcher.prepare(txn, passages)
        header, units = txn.header, None
        if header.units_stage:
            units = units_of(txn)
            self._matcher.index.sync(txn)
        speech = self._spread(lambda passage: posteriorgram(passage.frames, passage.times, units), passages)
        link = self._matcher.linker(txn, header.next_passage)
        for passage in passages:
            number, rows = header.next_passage, speech.pop(0)
            info = PassageInfo(recording.id, len(passage), int(passage.times[0]), int(passage.times[-1]) + 1)
            txn.passages[number], txn.voices[number], txn.speech[number] = info, passage.voice, rows
            header.next_passage += 1
            header.speech_frames += len(passage)
            recording.passages.append(number)
            if units is not None:
                link(number, rows)
        recording.erased = recording.withdrawn
        txn.recordings[recording.id] = recording
        fold_in_passages(txn, recording.passages)
        header.seconds += recording.seconds * bool(passages)
        header.revision += 1

    def checkpoint(self, busy: bool = False) -> None:
        self._matcher.index.save(self._store, MAX_UNSAVED * busy)


def _without(passage: Passage, extents: list[Extent]) -> Passage:
    kept = ~touches(passage.times, passage.times + 1, extents)
    return passage if kept.all() else replace(passage, frames=passage.frames[kept], times=passage.times[kept])
