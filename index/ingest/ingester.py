"""Taking in one file, in one transaction."""

from collections.abc import Callable

from zrstream.audio.fingerprint import is_copy
from zrstream.encoder.sound import Analysis
from zrstream.index.decisions import withdrawal
from zrstream.index.ingest import erase, file_states
from zrstream.index.ingest.frontend import units_of
from zrstream.index.ingest.matcher import Matcher
from zrstream.index.ingest.reading import Reading
from zrstream.index.refresh.fold_in import fold_in_passages
from zrstream.index.store.database import Store, Transaction
from zrstream.index.store.records import File, PassageInfo, Recording
from zrstream.matching.posteriorgram import posteriorgram


class Ingester:
    """For the holder of the `WriterLock`. `progress` is called often, and may raise to abandon the work in hand."""

    def __init__(self, store: Store, progress: Callable[[], object] = lambda: None) -> None:
        self._store, self._matcher = store, Matcher(store.path, progress)

    def ingest(self, reading: Reading) -> File:
        """Store what was read. The file stays queued if the store has lost a content that the reader relied on."""
        with self._store.read() as txn:
            original, erasures = self._original(txn, reading), txn.header.erasures
        if original is None and reading.analysis and reading.analysis.sounds:
            self._matcher.prepare(self._store, reading.analysis.sounds[0].passages)
        with self._store.write() as txn:
            if (
                txn.header.erasures != erasures and original is None and reading.analysis and reading.analysis.sounds
            ):  # a `forget` came between
                original = withdrawal.withdrawn_original(txn, reading.analysis.sounds[0].fingerprint)
            file = txn.files.get(reading.name) or File(reading.name, reading.signature)
            file.signature, file.present = reading.signature, True
            if reading.digest not in ("", file.digest):
                erase.release(txn, file)
            if reading.error:
                file.queued, file.error = False, reading.error
                file_states.save_file(txn, file)
            elif recording := txn.recordings.get(reading.digest) or self._new_recording(txn, reading, original):
                file_states.attach(txn, file, recording)
                if file.withdrawn:
                    withdrawal.withdraw(txn, file)
            else:
                file_states.queue(txn, file)
            return txn.files[file.name]

    def _original(self, txn: Transaction, reading: Reading) -> str | None:
        """The digest of a withdrawn recording that this one carries, or of an indexed one that it copies."""
        if reading.analysis is None or not reading.analysis.sounds:
            return None
        prints = reading.analysis.sounds[0].fingerprint
        if reading.digest in txn.recordings:
            return reading.digest
        if original := withdrawal.withdrawn_original(txn, prints):
            return original
        if txn.header.units_stage:
            middle = reading.analysis.sounds[0].passages[len(reading.analysis.sounds[0].passages) // 2]
            sources = [txn.passages[passage].digest for passage in self._matcher.sources(txn, middle)]
        else:
            sources = txn.fingerprints.keys()
        others = [digest for digest in sources if txn.recordings[digest].names != [reading.name]]  # not being replaced
        return next((digest for digest in others if is_copy(prints, txn.fingerprints[digest])), None)

    def _new_recording(self, txn: Transaction, reading: Reading, original: str | None) -> Recording | None:
        if (analysis := reading.analysis) is None:
            return None
        recording = Recording(reading.digest, "no_speech", analysis.seconds, analysis.note)
        if original is not None:
            if (source := txn.recordings.get(original)) is None:
                return None
            source.copies.append(recording.digest)
            txn.recordings[original] = source
            recording.original, recording.state = original, "forgotten" if source.state == "forgotten" else "duplicate"
        elif analysis.sounds:
            self._add_speech(txn, recording, analysis)
        return recording

    def _add_speech(self, txn: Transaction, recording: Recording, analysis: Analysis) -> None:
        """Speech that comes before there are units is only stored; it is matched when they are learned."""
        header, units = txn.header, None
        if header.units_stage:
            units = units_of(txn)
            self._matcher.index.sync(txn)
        txn.fingerprints[recording.digest] = analysis.sounds[0].fingerprint
        for passage in analysis.sounds[0].passages:
            number, rows = header.next_passage, posteriorgram(passage.frames, passage.times, units)
            info = PassageInfo(recording.digest, len(passage), int(passage.times[0]), int(passage.times[-1]) + 1)
            txn.passages[number], txn.voices[number], txn.speech[number] = info, passage.voice, rows
            header.next_passage += 1
            header.speech_frames += len(passage)
            recording.passages.append(number)
            if units is not None:
                self._matcher.link(txn, number, rows)
        fold_in_passages(txn, recording.passages)
        recording.state = "indexed"
        header.seconds += analysis.seconds
        header.revision += 1

    def checkpoint(self, share: float = 0.0) -> None:
        """Bring the FAISS index up to date, and write its file if more than `share` of it is unsaved."""
        with self._store.read() as txn:
            if not txn.header.generation:
                return
            self._matcher.index.sync(txn)
        if self._matcher.index.unsaved > share * self._matcher.index.size:
            self._matcher.index.save()
