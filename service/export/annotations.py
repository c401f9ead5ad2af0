"""A recording's tiers as a file for ELAN, Praat, Audacity or a media player, or added to a copy of the user's own."""

import html
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from zrstream.errors import UsageError
from zrstream.index import Annotation, Archive, Reader, Tier, printable
from zrstream.service.export import elan, textgrid
from zrstream.service.export.new_files import Writers
from zrstream.service.transcripts.folders import files_in
from zrstream.service.transcripts.reading import READERS, likely_media
from zrstream.service.transcripts.subtitles import CHAPTERS

SUFFIXES = {"elan": ".eaf", "textgrid": ".TextGrid", "audacity": ".txt", "webvtt": ".vtt"}
TIERED = ("elan", "textgrid")


def annotation_writers(reader: Reader, kind: str, folder: Path, names: Sequence[str], unnamed: bool) -> Writers:
    """For each recording, where its file goes and a function that writes it."""

    def write(make: Callable[[], Annotation], path: Path, out: BinaryIO) -> None:
        annotation = make()
        tiers = _tiers(annotation) | ({"transcript": annotation.transcript} if annotation.transcript else {})
        if kind == "elan":
            out.write(elan.new(annotation.media, path.parent, tiers))
        elif kind == "textgrid":
            out.write(textgrid.new(annotation.seconds, tiers))
        else:
            out.write((_audacity if kind == "audacity" else _webvtt)(annotation).encode())

    # a.wav gives a.eaf, unless there is an a.mp3 too.
    makers = reader.annotations(*names, unnamed=unnamed, text=kind in TIERED)
    stems = Counter(Path(name).with_suffix("") for name in {name for name, _ in makers})
    writers = {}
    for (name, channel), make in makers.items():
        stem = Path(name).with_suffix("")
        path = folder / f"{_of_channel(str(stem) if stems[stem] == 1 else name, channel)}{SUFFIXES[kind]}"
        writers[path] = partial(write, make, path)
    return writers


def copy_writers(
    archive: Archive, reader: Reader, kind: str, folder: Path, own: Iterable[Path], names: Sequence[str], unnamed: bool
) -> Writers:
    """The same for a copy of each of the user's `own` files, or of those in a folder, with the tiers added."""
    if kind not in TIERED:
        raise UsageError(f"--add-to goes with {' and '.join(TIERED)}")
    targets = _targets(own, SUFFIXES[kind], folder)
    if names and len(names) + len(targets) > 2:
        raise UsageError("with --add-to, --file names the recording of one file")
    origins = [likely_media(path, READERS[path.suffix.lower()](path).links) for path in targets.values()]
    meant, wanted = [], [list(names or likely) for likely in origins]
    for path, found in zip(targets.values(), archive.recordings_meant(wanted), strict=True):
        if isinstance(found, UsageError):
            raise UsageError(f"{printable(str(path))}: {found}. Name its recording with --file")
        if reader is not archive and not _is_open(archive, found[1]):
            raise UsageError(f"{printable(str(path))}: not all of its recording is open, so no copy of it is public")
        meant.append(found)
    makers = reader.annotations(*{name for _, name in meant}, unnamed=unnamed, text=True)

    def write(path: Path, target: Path, name: str, origin: float, out: BinaryIO) -> None:
        tiers = {
            _of_channel(tier, channel): [(start - origin, end - origin, text) for start, end, text in spans]
            for (file, channel), make in makers.items()
            if file == name
            for tier, spans in _tiers(make()).items()
        }
        out.write(elan.extended(path, target.parent, tiers) if kind == "elan" else textgrid.extended(path, tiers))

    return {
        target: partial(write, path, target, name, likely.get(link, next(iter(likely.values()))))
        for (target, path), likely, (link, name) in zip(targets.items(), origins, meant, strict=True)
    }


def _is_open(archive: Archive, name: str) -> bool:
    """A copy keeps all the text of the user's file, also that of a stretch which others may not hear."""
    return not (archive.covered("restriction", name) or archive.covered("withdrawal", name))


def _targets(own: Iterable[Path], suffix: str, folder: Path) -> dict[Path, Path]:
    """Each of the user's files, by where its copy goes. Those from a folder keep their places in it."""
    targets: dict[Path, Path] = {}
    for given in own:
        if not (paths := [path for path in files_in([given]) if path.suffix.lower() == suffix.lower()]):
            raise UsageError(f"{printable(str(given))} is no {suffix} file, and holds none")
        for path in paths:
            target = folder / (path.relative_to(given) if given.is_dir() else path.name)
            if not targets.setdefault(target, path).samefile(path):
                raise UsageError(printable(f"{path} and {targets[target]} have one name: export them to two folders"))
    return targets


def _tiers(annotation: Annotation) -> dict[str, Tier]:
    draft = {"draft": annotation.draft} if annotation.draft else {}
    return {"topics": annotation.topics, "terms": annotation.terms} | draft


def _of_channel(name: str, channel: str) -> str:
    return f"{name} ({channel})" if channel else name


def _audacity(annotation: Annotation) -> str:
    return "".join(f"{a:.6f}\t{b:.6f}\t{text}\n" for a, b, text in sorted(annotation.topics + annotation.terms))


def _webvtt(annotation: Annotation) -> str:
    def clock(seconds: float) -> str:
        return f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:06.3f}"

    cues = (
        f"\n{clock(start)} --> {clock(end)}\n{html.escape(text, False)}\n" for start, end, text in annotation.topics
    )
    return f"{CHAPTERS}\n" + "".join(cues)
