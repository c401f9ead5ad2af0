"""The audio of clips: for the report, and joined into one file with a cue list."""

import logging
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from zrstream.arrays import Samples
from zrstream.audio.clip import CONTEXT_S, encode, polish, read_spans, with_context
from zrstream.errors import AudioError, UsageError
from zrstream.index import Archive
from zrstream.index.ingest import file_states
from zrstream.index.query.queries import Clip
from zrstream.service.export.exports import refuse_existing
from zrstream.service.export.spreadsheet import write_csv
from zrstream.timebase import SAMPLE_RATE

log = logging.getLogger(__name__)

GAP_S = 0.4


def clip_audio(archive: Archive, clips: list[Clip], threads: int = 1) -> dict[Clip, Samples]:
    """Each clip with a little context, from its file or a copy. Those with no file to be heard in are left out."""
    by_file = defaultdict(list)
    for clip in dict.fromkeys(clips):
        by_file[clip.file].append(clip)

    def read(name: str) -> dict[Clip, Samples]:
        with archive.store.read() as txn:
            recording = txn.recordings[file_states.find_file(txn, name).digest]
            paths = file_states.audio_paths(txn, recording) if recording.state == "indexed" else []
        spans = [with_context(clip.start, clip.end) for clip in by_file[name]]
        for path in paths:
            try:
                heard = read_spans(path, spans, None if recording.note else recording.seconds)
            except (AudioError, OSError):
                continue
            return {clip: polish(samples) for clip, samples in zip(by_file[name], heard, strict=True) if len(samples)}
        log.warning("%s cannot be read now, so its clips are left out", name)
        return {}

    with ThreadPoolExecutor(threads) as pool:
        return {clip: samples for found in pool.map(read, by_file) for clip, samples in found.items()}


def write_medley(archive: Archive, clips: list[Clip], path: Path) -> Path:
    """Write the clips one after another. Returns the path of the cue list beside the audio."""
    cue_path = path.with_name(path.name + ".csv")
    for target in (path, cue_path):
        refuse_existing(archive.outside(target))
    encode(gap := np.zeros(round(GAP_S * SAMPLE_RATE), np.float32), path.suffix)  # refuses an unknown kind early
    if not (audio := clip_audio(archive, clips)):
        raise UsageError("none of the clips can be heard: are their recordings in the folder?")
    parts, cues, position = [], [], 0
    for clip in filter(audio.__contains__, clips):
        start = position / SAMPLE_RATE + min(clip.start, CONTEXT_S)
        cues.append((round(start, 2), round(start + clip.end - clip.start, 2), *vars(clip).values()))
        parts += [audio[clip], gap]
        position += len(audio[clip]) + len(gap)
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb") as sound, open(cue_path, "x", encoding="utf-8", newline="") as out:
        sound.write(encode(np.concatenate(parts), path.suffix))
        write_csv(out, ["cue_start", "cue_end", "file", "start", "end", "term", "label"], cues)
    return cue_path
