"""Taking in one file, in one transaction."""

from collections.abc import Callable

from zrstream.fingerprint import is_copy
from zrstream.index import catalogue, erase, withdrawal
from zrstream.index.fold_in import fold_in_passages
from zrstream.index.frontend import units_of
from zrstream.index.matcher import Matcher
from zrstream.index.reading import Reading
from zrstream.index.records import File, PassageInfo, Recording
from zrstream.index.store import Store, View
from zrstream.passage import Analysis
from zrstream.posteriorgram import posteriorgram


class Ingester:
    """For the holder of the `WriterLock`. `progress` is called often, and may raise to abandon the work in hand."""

    def __init__(self, store: Store, progress: Callable[[], object] = lambda: None) -> None:
        self._store, self._matcher = store, Matcher(store.path, progress)

    def ingest(self, reading: Reading) -> File:
        """Store what was read. The file stays queued if the store has lost a content that the reader relied on."""
        with self._store.read() as view:
            original, erasures = self._original(view, reading), view.header.erasures
        if original is None and reading.analysis and reading.analysis.passages:
            self._matcher.prepare(self._store, reading.analysis.passages)
        with self._store.write() as view:
            if view.header.erasures != erasures and original is None and reading.analysis:  # a `forget` came between
                original = withdrawal.withdrawn_original(view, reading.analysis.fingerprint)
            file = view.files.get(reading.name) or File(reading.name, reading.signature)
            file.signature, file.present = reading.signature, True
            if reading.digest not in ("", file.digest):
                erase.release(view, file)
            if reading.error:
                file.queued, file.error = False, reading.error
                catalogue.save_file(view, file)
            elif recording := view.recordings.get(reading.digest) or self._new_recording(view, reading, original):
                catalogue.attach(view, file, recording)
                if file.withdrawn:
                    withdrawal.withdraw(view, file)
            else:
                catalogue.queue(view, file)
            return view.files[file.name]

    def _original(self, view: View, reading: Reading) -> str | None:
        """The digest of a withdrawn recording that this one carries, or of an indexed one that it copies."""
        if reading.analysis is None or not reading.analysis.passages:
            return None
        marks = reading.analysis.fingerprint
        if reading.digest in view.recordings:
            return reading.digest
        if original := withdrawal.withdrawn_original(view, marks):
            return original
        if view.header.units_stage:
            middle = reading.analysis.passages[len(reading.analysis.passages) // 2]
            sources = [view.passages[passage].digest for passage in self._matcher.sources(view, middle)]
        else:
            sources = view.fingerprints.keys()
        others = [digest for digest in sources if view.recordings[digest].names != [reading.name]]  # not being replaced
        return next((digest for digest in others if is_copy(marks, view.fingerprints[digest])), None)

    def _new_recording(self, view: View, reading: Reading, original: str | None) -> Recording | None:
        if (analysis := reading.analysis) is None:
            return None
        recording = Recording(reading.digest, "no_speech", analysis.seconds, analysis.note)
        if original is not None:
            if (source := view.recordings.get(original)) is None:
                return None
            source.copies.append(recording.digest)
            view.recordings[original] = source
            recording.original, recording.state = original, "forgotten" if source.state == "forgotten" else "duplicate"
        elif analysis.passages:
            self._add_speech(view, recording, analysis)
        return recording

    def _add_speech(self, view: View, recording: Recording, analysis: Analysis) -> None:
        """Speech that comes before there are units is only stored; it is matched when they are learned."""
        header, units = view.header, None
        if header.units_stage:
            units = units_of(view)
            self._matcher.index.sync(view)
        view.fingerprints[recording.digest] = analysis.fingerprint
        for passage in analysis.passages:
            number, rows = header.next_passage, posteriorgram(passage.frames, passage.times, units)
            info = PassageInfo(recording.digest, len(passage), int(passage.times[0]), int(passage.times[-1]) + 1)
            view.passages[number], view.voices[number], view.speech[number] = info, passage.voice, rows
            header.next_passage += 1
            header.speech_frames += len(passage)
            recording.passages.append(number)
            if units is not None:
                self._matcher.link(view, number, rows)
        fold_in_passages(view, recording.passages)
        recording.state = "indexed"
        header.seconds += analysis.seconds
        header.revision += 1

    def checkpoint(self, share: float = 0.0) -> None:
        """Bring the FAISS index up to date, and write its file if more than `share` of it is unsaved."""
        with self._store.read() as view:
            if not view.header.generation:
                return
            self._matcher.index.sync(view)
        if self._matcher.index.unsaved > share * self._matcher.index.size:
            self._matcher.index.save()
