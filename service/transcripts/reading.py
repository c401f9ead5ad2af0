"""From a file to its sentences, and the names that its recording may have."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from statistics import median

from zrstream.errors import UsageError
from zrstream.service.export.saved_file import WORKBOOKS
from zrstream.service.transcripts import elan, subtitles, table, textgrid
from zrstream.service.transcripts.choice import choose
from zrstream.service.transcripts.transcript import Document, Line, Tier, Transcript, shifted

READERS: dict[str, Callable[[Path], Document]] = {
    ".eaf": elan.read,
    ".textgrid": textgrid.read,
    ".srt": subtitles.read_srt,
    ".vtt": subtitles.read_vtt,
    ".csv": table.read,
    ".tsv": table.read,
}
TABLES = (".txt", ".tab", *WORKBOOKS)  # tried as tables only if they are named outright

WORD_S = 0.8  # a tier of single words whose usual one is shorter is aligned word by word
PAUSE_S = 0.25
SENTENCE_S = 12.0
SILENCES = {"sil", "sp", "spn"}  # as forced aligners write them
IGNORED = "%ignore%"  # SayMore's text for a segment that is not to be transcribed
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")


def is_transcript(path: Path) -> bool:
    """For a search through a folder, which also holds catalogues and zrstream's own chapters. A damaged one counts."""
    if path.name.startswith(".") or (reader := READERS.get(path.suffix.lower())) is None or not path.is_file():
        return False
    return table.has_times(path) if reader is table.read else not subtitles.is_chapters(path)


def read_transcript(path: str | os.PathLike[str], tiers: Sequence[str] = ()) -> Transcript:
    """The sentences of the named `tiers`, or of the obvious ones. Raises `UsageError`, which names the file."""
    path = Path(path)
    if path.suffix.lower() not in (*READERS, *TABLES):
        raise UsageError(
            f"{path} is not a transcript: give ELAN (.eaf), .TextGrid, .srt, .vtt, or a table (.csv, .tsv)"
        )
    document = READERS.get(path.suffix.lower(), table.read)(path)
    chosen = choose(path, [_tidied(tier) for tier in document.tiers], tiers)
    if path.suffix.lower() == ".textgrid":
        textgrid.refuse_trigraphs(path, chosen)
    lines = sorted({line for tier in chosen for line in _sentences(tier.lines)}, key=lambda line: (line.file, line))
    origins = likely_media(path, document.links)
    first = next(iter(origins.values()))
    if not (lines := shifted(lines, first)):
        raise UsageError(f"{path} has no sentence that begins inside its recording")
    shifts = {name: origin - first for name, origin in origins.items() if origin != first}
    names = [tier.name for tier in chosen if tier.name]
    return Transcript(lines, list(origins), names, sum(tier.untimed for tier in chosen), shifts)


def likely_media(path: Path, links: dict[str, float]) -> dict[str, float]:
    """Names, best first, with their time origins. A linked WAV may be in the archive as an MP3, and elsewhere."""
    folder, found = Path(os.path.abspath(path)).parent, dict[str, float]()
    forms: list[Callable[[PurePosixPath], object]] = [
        lambda link: os.path.normpath(folder / link),
        lambda link: folder / link.name,
        lambda link: folder / link.stem,
        lambda link: link.name,
        lambda link: link.stem,
    ]
    for form in forms:
        for link, origin in links.items():
            found.setdefault(str(form(PurePosixPath(link))), origin)
    own = PurePosixPath(path.stem)
    while True:  # tape.wav.annotations.eaf, tape.mdw.srt
        for name in str(folder / own), str(own):
            found.setdefault(name, next(iter(links.values()), 0.0))
        if not own.suffix[1:2].isalpha():
            return found
        own = PurePosixPath(own.stem)


def _tidied(tier: Tier) -> Tier:
    """Each text on one line, in NFC, and only the lines that have both text and length."""
    lines = (replace(line, text=unicodedata.normalize("NFC", _one_line(line.text))) for line in tier.lines)
    written = [line for line in lines if line.text not in ("", IGNORED)]
    timed = sorted((line for line in written if line.end > line.start), key=lambda line: (line.file, line))
    return replace(tier, lines=timed, untimed=tier.untimed + len(written) - len(timed))


def _one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub(" ", text).split())


def _sentences(lines: list[Line]) -> list[Line]:
    """The lines as they are or, if each is a word, joined from pause to pause."""
    if median(line.text.count(" ") for line in lines) or median(line.end - line.start for line in lines) > WORD_S:
        return lines
    joined: list[Line] = []
    for word in (line for line in lines if line.text not in SILENCES):
        last = joined[-1] if joined and (joined[-1].file, joined[-1].channel) == (word.file, word.channel) else None
        if last and word.start - last.end < PAUSE_S and word.end - last.start <= SENTENCE_S:
            joined[-1] = replace(last, end=max(last.end, word.end), text=f"{last.text} {word.text}")
        else:
            joined.append(word)
    return joined
