"""Clips joined into one audio file, with a cue list."""

import logging
from pathlib import Path

import numpy as np

from zrstream.audio.clip import CONTEXT_S, encode
from zrstream.errors import UsageError
from zrstream.index import Clip, Reader, as_guess, relink_advice
from zrstream.service.export.new_files import refuse_existing
from zrstream.service.export.spreadsheet import write_csv
from zrstream.timebase import SAMPLE_RATE

log = logging.getLogger(__name__)

GAP_S = 0.4


def write_medley(reader: Reader, clips: list[Clip], path: Path) -> Path:
    """Write the clips one after another. Returns the path of the cue list beside the audio."""
    cue_path = path.with_name(path.name + ".csv")
    for target in (path, cue_path):
        refuse_existing(reader.outside(target))
    encode(gap := np.zeros(round(GAP_S * SAMPLE_RATE), np.float32), path.suffix)  # refuses an unknown kind early
    audio = {clip: heard.samples for clip, heard in reader.listen(clips).items() if heard.samples is not None}
    if not audio:
        raise UsageError(f"none of the clips can be heard. {relink_advice(reader.folder)}")
    if lost := sorted({clip.file for clip in clips if clip not in audio}):
        log.warning("left out, since they cannot be read now: %s. %s", ", ".join(lost), relink_advice(reader.folder))
    columns = ["file", "start", "end", "term", "label", *["channel"] * any(clip.channel for clip in clips)]
    parts, cues, position = [], [], 0
    for clip in filter(audio.__contains__, clips):
        start = position / SAMPLE_RATE + min(clip.start, CONTEXT_S)
        times = round(start, 2), round(start + clip.end - clip.start, 2)
        cues.append((*times, *(getattr(clip, column) for column in columns), as_guess(clip.spelling)))
        parts += [audio[clip], gap]
        position += len(audio[clip]) + len(gap)
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb") as sound, open(cue_path, "x", encoding="utf-8", newline="") as out:
        sound.write(encode(np.concatenate(parts), path.suffix))
        write_csv(out, ["cue_start", "cue_end", *columns, "spelling"], cues)
    return cue_path
