"""`zrstream report`: one page and its clips, in a folder that works offline."""

import base64
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from zrstream.audio.clip import encode
from zrstream.errors import UsageError
from zrstream.index import Archive
from zrstream.index.ingest import file_states
from zrstream.index.query import queries
from zrstream.index.query.queries import Clip
from zrstream.index.query.search import stored_query
from zrstream.index.store.database import Transaction
from zrstream.index.store.disk import replacing
from zrstream.index.store.records import printable
from zrstream.matching.dotplot import dotplot
from zrstream.matching.dtw import align
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.service.export.listening import clip_audio

OTHER_OCCURRENCES = 4
PLOT_MARGIN_S = 0.2
MARK = '<meta name="generator" content="zrstream report">'


def write_report(archive: Archive, folder: Path, threads: int = 1) -> Path:
    """Returns the path of the page."""
    page, old_clips = folder / "index.html", _earlier_clips(archive.outside(folder))
    with archive.store.read() as txn:
        topics, summary = queries.topics(txn), _summary(txn)
        wanted = [clip.term for topic in topics for clip in topic.clips]
        terms = dict(zip(wanted, queries.terms(txn, wanted, 3 * OTHER_OCCURRENCES), strict=True))
        others = {clip: _others(clip, terms[clip.term].clips) for topic in topics for clip in topic.clips}
        plots = {clip: _plot(txn, clip, found[0]) for clip, found in others.items() if found}
    audio = clip_audio(archive, [*others, *(other for found in others.values() for other in found)], threads)
    sources = {clip: f"clips/{number:05}.mp3" for number, clip in enumerate(audio)}

    def playable(clip: Clip) -> dict[str, Any]:
        return vars(clip) | {"audio": sources.get(clip)}

    def detailed(clip: Clip) -> dict[str, Any]:
        return playable(clip) | {"others": list(map(playable, others[clip])), "plot": plots.get(clip)}

    summary["topics"] = [vars(topic) | {"clips": list(map(detailed, topic.clips))} for topic in topics]
    for path in old_clips:
        path.unlink()
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    with replacing(page, mode=0o666) as file:
        file.write(_page(summary).encode())
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda clip: (folder / sources[clip]).write_bytes(encode(audio[clip], ".mp3")), audio))
    return page


def _earlier_clips(folder: Path) -> list[Path]:
    """An earlier report is replaced whole, so that a withdrawn voice leaves it. Nothing else is overwritten."""
    page, clips = folder / "index.html", folder / "clips"
    if (page.exists() or clips.exists()) and not (page.is_file() and MARK.encode() in page.read_bytes()):
        raise UsageError(f"{folder} holds an index.html or clips that are not a zrstream report: choose another folder")
    return [path for path in clips.glob("*.mp3") if re.fullmatch(r"\d{5}", path.stem)]


def _summary(txn: Transaction) -> dict[str, Any]:
    recordings = [
        [
            file_states.name_of(recording),
            round(recording.seconds, 1),
            [[stretch.start, stretch.end, stretch.topic] for stretch in queries.timeline(txn, recording)],
        ]
        for recording in queries.indexed(txn)
    ]
    title = printable(Path(txn.header.folder).name)
    return {
        "title": title,
        "date": time.strftime("%Y-%m-%d"),
        "empty": queries.why_no_topics(txn),
        "recordings": recordings,
    }


def _others(clip: Clip, occurrences: list[Clip]) -> list[Clip]:
    """The most typical other occurrences, those in other recordings first."""
    found = [o for o in occurrences if not (o.file == clip.file and o.start < clip.end and clip.start < o.end)]
    return sorted(found, key=lambda other: other.file == clip.file)[:OTHER_OCCURRENCES]


def _plot(txn: Transaction, clip: Clip, other: Clip) -> dict[str, Any]:
    """The dotplot of `other` (rows) against the clip and its surroundings (columns), and their alignment."""

    def rows(of: Clip, margin_s: float) -> Posteriorgram:
        recording = txn.recordings[file_states.find_file(txn, of.file).digest]
        places = stored_query(txn, recording, of.start - margin_s, of.end + margin_s).own
        passage, start, end = max(places, key=lambda place: place[2] - place[1])
        return txn.speech[passage][start:end]

    plot = dotplot(rows(other, 0), rows(clip, PLOT_MARGIN_S))
    similarity, path = align(plot)
    cells = base64.b64encode(np.rint(plot.clip(0, 1) * 255).astype(np.uint8).tobytes()).decode()
    return {"width": plot.shape[1], "cells": cells, "path": path.tolist() if similarity > 0 else []}


def _page(data: dict[str, Any]) -> str:
    """The page, with its style, script and data inside. No "<" is left in the data to end its element."""
    parts = {name: (files(__package__) / f"report.{name}").read_text("utf-8") for name in ("html", "css", "js")}
    parts["data"] = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], parts["html"])
