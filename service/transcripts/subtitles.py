"""SRT and WebVTT, without their markup and the names of speakers."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from zrstream.errors import UsageError
from zrstream.service.export.saved_file import read_text
from zrstream.service.transcripts.transcript import Document, Line, Tier

CHAPTERS = "WEBVTT - topics found by zrstream"  # the first line of an export, which is no transcript
_MARKUP = re.compile(r"<r[tp]>.*?(</r[tp]>|(?=</ruby>))|<[^<>\n]*>|\{\\[^{}]*\}")
_SPEAKER = re.compile(r"^(?:[->–]+ *)?(?:([^\W\d_][\w.'-]*(?: [\w.'-]+){0,3}): +)?", re.MULTILINE)
_TIMING = re.compile(r"^ *\S*\d[:.,]\S+ *-+>.*$|^ *[\d:.,]+ *-->.*$", re.MULTILINE)
_SPACER = re.compile(r"(-->.*\n) +\n(?=.*<c>)")
FLASH_MS = 50  # a cue so short only moves a line up
TURNS = 3  # a name comes before this many cues, on average. A word that ends in a length mark does not


def is_chapters(path: Path) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(len(CHAPTERS)) == CHAPTERS.encode()
    return False


def read_srt(path: Path) -> Document:
    from pysubs2 import SSAFile

    events = SSAFile.from_string(text := _text(path), format_="srt", keep_html_tags=True)
    return _document(path, text, [(each.start, each.end, each.text.replace(r"\N", "\n")) for each in events])


def read_vtt(path: Path) -> Document:
    import webvtt
    from webvtt.errors import MalformedCaptionError, MalformedFileError

    if is_chapters(path):
        raise UsageError(f"{path} holds the topics that zrstream found, and is no transcript")
    try:
        captions = webvtt.from_string(text := _text(path)).captions
    except MalformedFileError as error:
        raise UsageError(f"{path} is not WebVTT: its first line must be WEBVTT") from error
    except MalformedCaptionError as error:
        raise UsageError(f"{path}: {error}") from error
    cues = [(each.start_time.in_milliseconds(), each.end_time.in_milliseconds(), each.raw_text) for each in captions]
    return _document(path, text, cues)


def _text(path: Path) -> str:
    """A line of spaces ends a cue, as editors leave it, but not where it holds the place of a rolling line."""
    text = "\n".join(read_text(path, "UTF-8").removeprefix("\ufeff").strip().splitlines())
    return "\n".join(line.rstrip() for line in _SPACER.sub(r"\1", text).splitlines())


def _document(path: Path, text: str, cues: list[tuple[int, int, str]]) -> Document:
    """Both libraries pass over a cue whose times they cannot read."""
    if len(timings := _TIMING.findall(text)) > len(cues):
        sound = re.compile(r"([\d:]+:\d\d[.,]\d+) *--> *([\d:]+:\d\d[.,]\d+)( .*)?")
        odd = next((f", such as {line!r}" for line in timings if not sound.fullmatch(line.strip())), "")
        raise UsageError(f"{path}: the times of {len(timings) - len(cues)} cue(s) cannot be read{odd}")
    texts = _unnamed(list(_unrolled([(a, b, html.unescape(_MARKUP.sub("", text))) for a, b, text in cues])))
    return Document([Tier("", [Line(a / 1000, b / 1000, text) for (a, b, _), text in zip(cues, texts, strict=True)])])


def _unrolled(cues: list[tuple[int, int, str]]) -> Iterator[str]:
    """Captions that roll up, as on video sites and television, show the last line again above the new one."""
    last, last_end = "", -1
    for start, end, text in cues:
        first, *rest = lines = text.splitlines() or [""]
        repeats = (first, start) == (last, last_end) and (rest or end - start <= FLASH_MS)
        yield "\n".join(rest) if repeats else text
        last, last_end = lines[-1], end


def _unnamed(texts: list[str]) -> list[str]:
    """Without the dash of a new turn, nor a name in capitals; nor any name, if most cues begin with one of a few."""
    names = Counter(name for text in texts for name in _SPEAKER.findall(text) if name and not name.islower())
    usual = names.total() >= max(len(texts) / 2, TURNS * len(names))

    def kept(match: re.Match[str]) -> str:
        name = match[1] or ""
        return "" if not name or (len(name) > 1 and name.isupper()) or (usual and name in names) else f"{name}: "

    return [_SPEAKER.sub(kept, text) for text in texts]
