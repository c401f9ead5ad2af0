"""What to search for: a span of a stored recording, or of any other file."""

from contextlib import suppress
from pathlib import Path

from zrstream.errors import AudioError, UsageError
from zrstream.frames import Frames
from zrstream.index import catalogue
from zrstream.index.model import ModelSource
from zrstream.index.reading import digest_of, loaded
from zrstream.index.records import Recording, shown
from zrstream.index.search import MAX_QUERY_S, MIN_FRAMES, Query, stored_query
from zrstream.index.store import Store, View

CONTEXT_S = 4.0


def example(store: Store, model: ModelSource, audio: str, start_s: float, end_s: float) -> Query:
    """Stored frames if the store has this audio; else the span is decoded and encoded."""
    path = Path(audio)
    with store.read() as view:
        if not path.exists():
            file = catalogue.find_file(view, audio)
            if file.state == "forgotten":
                raise UsageError(f"{shown(audio)} is forgotten")
            path, digest = Path(view.header.folder, file.name), file.digest
        else:
            digest = _known_digest(view, path)
    try:
        digest = digest or digest_of(path)
        with store.read() as view:
            if recording := _source(view, digest):
                _check_length(min(end_s, recording.seconds) - start_s)
                stored = stored_query(view, recording, start_s, min(end_s, recording.seconds))
                if len(stored.frames) >= MIN_FRAMES or not path.exists():
                    return stored
        return Query(_encoded(store, model, path, start_s, end_s), stored.own if recording else ())
    except AudioError as error:
        raise AudioError(f"{shown(audio)}: {error}") from error


def _known_digest(view: View, path: Path) -> str:
    """Spares hashing a large file of the folder."""
    with suppress(ValueError, KeyError):
        file = view.files[str(path.resolve().relative_to(view.header.folder))]
        if not file.queued and file.signature == catalogue.signature_of(path.stat()):
            return file.digest
    return ""


def _source(view: View, digest: str) -> Recording | None:
    """The indexed recording that has this content, or that it is a whole copy of."""
    if (recording := view.recordings.get(digest)) is None:
        return None
    source = view.recordings.get(recording.original) or recording
    return source if source.passages and catalogue.same_length(source, recording) else None


def _encoded(store: Store, model: ModelSource, path: Path, start_s: float, end_s: float) -> Frames:
    from zrstream.clip import read_spans
    from zrstream.timebase import SAMPLE_RATE

    model.check(store)
    before = min(start_s, CONTEXT_S)
    samples = read_spans(path, [(start_s - before, min(end_s, start_s + MAX_QUERY_S + 1) + CONTEXT_S)])[0]
    length_s = min(end_s - start_s, len(samples) / SAMPLE_RATE - before)
    _check_length(length_s)
    return loaded(model).example(samples, before, before + length_s)


def _check_length(seconds: float) -> None:
    if seconds <= 0:
        raise UsageError("that span starts after the end of the audio")
    if seconds > MAX_QUERY_S:
        raise UsageError(f"a search takes at most {MAX_QUERY_S} s of audio: choose a span with --start and --end")
