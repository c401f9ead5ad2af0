"""`zrstream report`: one page and its clips, in a folder that works offline."""

import logging
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from zrstream.arrays import Samples
from zrstream.audio.clip import encode
from zrstream.errors import AudioError, UsageError
from zrstream.index import Clip, Reader, exists, fields_of, relink_advice, replacing
from zrstream.service.web import shown
from zrstream.service.web.page import page_html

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
                file.write(page_html(data))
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
    data = shown.overview(reader)
    summary = shown.clips_of(data["topics"])
    terms = reader.terms([clip.term for clip in summary])
    places = {clip.term: _with_others(clip, terms[clip.term].clips) for clip in summary[::-1] if clip.term in terms}
    heard = reader.listen([*summary, *(clip for found in places.values() for clip in found)], threads)
    if lost := [clip for clip, each in heard.items() if each.samples is None]:
        names = sorted({clip.file for clip in lost})
        problem = f"{len(names)} recording(s) cannot be read, such as {names[0]}. {relink_advice(reader.folder)}"
        if 2 * len(lost) > len(heard) and not partial:
            raise AudioError(f"no report was written, and any earlier one is as it was: {problem}. Or give --partial")
        log.warning("%s. Their clips are left out, but for those that the earlier report had", problem)
    paths = {clip: folder / "clips" / f"{each.key}.mp3" for clip, each in heard.items()}
    paths = {clip: path for clip, path in paths.items() if heard[clip].samples is not None or exists(path)}

    def playable(clips: list[Clip]) -> list[dict[str, Any]]:
        return [fields_of(clip) | {"audio": f"clips/{paths[clip].name}" if clip in paths else None} for clip in clips]

    data |= {
        "date": time.strftime("%Y-%m-%d"),
        "topics": [shown.topic(topic, playable) for topic in data["topics"]],
        "terms": {
            number: shown.term(reader, terms[number], clips) | {"clips": playable(clips)}
            for number, clips in places.items()
        },
        "shelf": [entry for entry in reader.browser.shelf()[1] if entry.state != "forgotten"],
        "map": reader.browser.topic_map(),
    }
    return data, {path: heard[clip].samples for clip, path in paths.items()}


def _with_others(clip: Clip, occurrences: list[Clip]) -> list[Clip]:
    """It and the most typical other occurrences, those in other recordings first."""
    found = shown.starting_with(clip, occurrences)[1 : 3 * OTHER_OCCURRENCES]
    return [clip, *sorted(found, key=lambda other: other.file == clip.file)[:OTHER_OCCURRENCES]]
