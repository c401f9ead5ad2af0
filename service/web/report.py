"""`zrstream report`: one page and its clips, in a folder that works offline."""

import base64
import json
import logging
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from zrstream.arrays import Samples
from zrstream.audio.clip import encode
from zrstream.errors import AudioError, UsageError
from zrstream.index import Clip, Reader, fields_of, printable, relink_advice, replacing
from zrstream.service.commands.display import heard_in

log = logging.getLogger(__name__)

OTHER_OCCURRENCES = 4
MARK = '<meta name="generator" content="zrstream report">'
CLIP_NAME = re.compile(r"\.?([0-9a-f]{24}|\d{5})\.mp3(\.draft)?")  # earlier reports numbered theirs


def write_report(reader: Reader, folder: Path, threads: int = 1, partial: bool = False) -> Path:
    """Returns the path of the page. An earlier report stays whole until this one is, and then loses its other clips."""
    page, before = folder / "index.html", _earlier_clips(reader.outside(folder))
    version, used = None, before
    try:
        while version != (version := reader.consent_version):  # again, if something was withdrawn meanwhile
            data, audio = _gather(reader, folder, threads, partial)
            (folder / "clips").mkdir(parents=True, exist_ok=True)
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(_write_clip, audio, audio.values()))
            with replacing(page, mode=0o666) as file:
                file.write(_page(data).encode())
            used = set(audio)
    finally:
        for path in _clips_in(folder) - used:
            with suppress(OSError):
                path.unlink()
    return page


def _clips_in(folder: Path) -> set[Path]:
    return {path for path in (folder / "clips").glob("*") if CLIP_NAME.fullmatch(path.name)}


def _earlier_clips(folder: Path) -> set[Path]:
    """Those of an earlier report, or of an attempt at one. Nothing else is overwritten."""
    page, clips = folder / "index.html", folder / "clips"
    if page.exists():
        ours = page.is_file() and MARK.encode() in page.read_bytes()
    else:
        ours = not clips.exists() or (clips.is_dir() and set(clips.iterdir()) == _clips_in(folder))
    if not ours:
        raise UsageError(f"{folder} holds an index.html or clips that are not a zrstream report: choose another folder")
    return _clips_in(folder)


def _write_clip(path: Path, samples: Samples | None) -> None:
    """One that is there already holds the same speech, as its name says."""
    if samples is not None and not path.exists():
        with replacing(path, mode=0o666) as file:
            file.write(encode(samples, ".mp3"))


def _gather(
    reader: Reader, folder: Path, threads: int, partial: bool
) -> tuple[dict[str, Any], dict[Path, Samples | None]]:
    """The page's data, and the audio of each of its clips: None where only the earlier report has it."""
    topics = reader.topics()
    summary = [clip for topic in topics for clip in topic.clips]
    terms = reader.terms([clip.term for clip in summary], limit=3 * OTHER_OCCURRENCES)
    others = {clip: _others(clip, terms[clip.term].clips if clip.term in terms else []) for clip in summary}
    heard = reader.listen([*others, *(other for found in others.values() for other in found)], threads)
    if lost := [clip for clip, each in heard.items() if each.samples is None]:
        names = sorted({clip.file for clip in lost})
        problem = f"{len(names)} recording(s) cannot be read, such as {names[0]}. {relink_advice(reader.folder)}"
        if 2 * len(lost) > len(heard) and not partial:
            raise AudioError(f"no report was written, and any earlier one is as it was: {problem}. Or give --partial")
        log.warning("%s. Their clips are left out, but for those that the earlier report had", problem)
    paths = {clip: folder / "clips" / f"{each.key}.mp3" for clip, each in heard.items()}
    paths = {clip: path for clip, path in paths.items() if heard[clip].samples is not None or path.exists()}

    def playable(clip: Clip) -> dict[str, Any]:
        return fields_of(clip) | {"audio": f"clips/{paths[clip].name}" if clip in paths else None}

    def detailed(clip: Clip) -> dict[str, Any]:
        plot = _plot(reader, clip, others[clip][0]) if others[clip] else None
        return playable(clip) | {"others": list(map(playable, others[clip])), "plot": plot}

    data = _summary(reader) | {
        "topics": [vars(topic) | {"clips": list(map(detailed, topic.clips))} for topic in topics]
    }
    return data, {path: heard[clip].samples for clip, path in paths.items()}


def _summary(reader: Reader) -> dict[str, Any]:
    recordings = [
        [heard_in(name, channel), round(seconds, 1), [[each.start, each.end, each.topic] for each in stretches]]
        for name, channel, seconds, stretches in reader.timelines()
    ]
    title, date = printable(reader.folder.name), time.strftime("%Y-%m-%d")
    collections = {each.id: each.label for each in reader.groups()}
    return {
        "collections": collections,
        "title": title,
        "date": date,
        "empty": reader.why_no_topics(),
        "recordings": recordings,
    }


def _others(clip: Clip, occurrences: list[Clip]) -> list[Clip]:
    """The most typical other occurrences, those in other recordings first."""
    found = [o for o in occurrences if not (o.file == clip.file and o.start < clip.end and clip.start < o.end)]
    return sorted(found, key=lambda other: other.file == clip.file)[:OTHER_OCCURRENCES]


def _plot(reader: Reader, clip: Clip, other: Clip) -> dict[str, Any] | None:
    if (compared := reader.compare(clip, other)) is None:
        return None
    plot, path = compared
    cells = base64.b64encode(np.rint(plot.clip(0, 1) * 255).astype(np.uint8).tobytes()).decode()
    return {"width": plot.shape[1], "cells": cells, "path": path.tolist()}


def _page(data: dict[str, Any]) -> str:
    """The page, with its style, script and data inside. No "<" is left in the data to end its element."""
    parts = {name: (files(__package__) / f"report.{name}").read_text("utf-8") for name in ("html", "css", "js")}
    parts["data"] = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], parts["html"])
