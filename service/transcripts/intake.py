"""From transcript files into an archive. Each is taken or refused on its own."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from zrstream.errors import UsageError
from zrstream.index import Archive, RivalError, Sentence, exists, is_skipped, printable
from zrstream.service.transcripts.reading import is_transcript, read_transcript
from zrstream.service.transcripts.transcript import Transcript

BATCH = 200  # files whose recordings are looked up together
SHOWN_PROBLEMS = 3

Found = dict[tuple[str, ...], tuple[str, str] | UsageError]


@dataclass
class Outcome:
    path: Path
    tiers: Sequence[str] = ()  # those asked for
    taken: str = ""  # what was taken in, in words
    problem: str = ""  # it names the file; only its first line is free of the file's text
    new: int = 0  # the id of its decision, if that was made now
    rival: int = 0  # that of a transcript which it disagrees with
    status: os.stat_result | None = None  # before it was read
    transcript: Transcript | None = field(default=None, repr=False)


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The files that are named, and the transcripts anywhere under the folders."""
    found = []
    for path in paths:
        if not exists(path):
            raise UsageError(f"there is no file or folder {printable(str(path))}")
        if not (inside := sorted(_walk(path)) if path.is_dir() else [path]):
            raise UsageError(
                f"{printable(str(path))} holds no ELAN, TextGrid, SRT or WebVTT file, nor a table with times"
            )
        found += inside
    return list(dict.fromkeys(found))


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"cannot list {printable(str(error.filename))}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not is_skipped(name, folder=True)]
        yield from filter(is_transcript, (Path(parent, name) for name in names))


def take_in(archive: Archive, files: Sequence[tuple[Path, Sequence[str]]]) -> Iterator[Outcome]:
    """Each file comes with the tiers to take. Nothing is learned from them until `Archive.spell`."""
    for first in range(0, len(files), BATCH):
        outcomes = [_read(*file) for file in files[first : first + BATCH]]
        wanted = list({likely for each in outcomes for likely in _likely(each).values()})
        found = dict(zip(wanted, archive.recordings_meant(wanted), strict=True))
        for outcome in outcomes:
            try:
                if outcome.transcript:
                    _store(archive, outcome, outcome.transcript, found)
            except UsageError as error:
                outcome.problem = f"{printable(str(outcome.path))}: {error}"
                outcome.rival = error.rival.id if isinstance(error, RivalError) else 0
        _drop_rivals(archive, outcomes)
        for outcome in outcomes:
            if outcome.status:
                archive.note_read(outcome.path, outcome.status, outcome.problem.partition("\n")[0], outcome.tiers)
            yield outcome


def _drop_rivals(archive: Archive, outcomes: list[Outcome]) -> None:
    """Of files that come together and disagree, nothing tells which is the translation."""
    for first in outcomes:
        if first.new and (rivals := [each for each in outcomes if each.rival == first.new]):
            archive.undo(first.new)
            for each in (group := [first, *rivals]):
                others = " and ".join(printable(str(other.path)) for other in group if other is not each)
                each.taken, each.problem = (
                    "",
                    (
                        f"{printable(str(each.path))}: it gives other words for the same speech than {others}, "
                        "so neither was taken. Give `zrstream learn` the one that holds what was said"
                    ),
                )


def _read(path: Path, tiers: Sequence[str]) -> Outcome:
    outcome = Outcome(path, tiers)
    try:
        outcome.status = path.stat()
        outcome.transcript = read_transcript(path, tiers)
    except UsageError as error:
        outcome.problem = str(error)
    except OSError as error:
        outcome.problem = f"cannot read {printable(str(path))}: {error.strerror}"
    return outcome


def _likely(outcome: Outcome) -> dict[str, tuple[str, ...]]:
    """The names that each of its recordings may have, by the name that its lines give."""
    if (transcript := outcome.transcript) is None:
        return {}
    folder = os.path.dirname(os.path.abspath(outcome.path))
    return {
        name: (name, os.path.join(folder, name), Path(name).name, Path(name).stem) if name else tuple(transcript.media)
        for name in dict.fromkeys(line.file for line in transcript.lines)
    }


def _store(archive: Archive, outcome: Outcome, transcript: Transcript, found: Found) -> None:
    meant = {name: found[likely] for name, likely in _likely(outcome).items()}
    known = {name: each for name, each in meant.items() if not isinstance(each, UsageError)}
    errors = [str(each) for each in meant.values() if isinstance(each, UsageError)]
    problems = "; ".join(errors[:SHOWN_PROBLEMS]) + f"; and {len(errors) - SHOWN_PROBLEMS} more" * (
        len(errors) > SHOWN_PROBLEMS
    )
    if not known:
        raise UsageError(problems)
    lines = transcript.lines_for(known[""][0]) if "" in known else transcript.lines
    sentences = [
        Sentence(known[line.file][1], line.start, line.end, line.text, channel=line.channel)
        for line in lines
        if line.file in known
    ]
    taken = archive.learn(outcome.path, sentences, spell=False, whole=not errors)
    files = list(dict.fromkeys(printable(file) for _, file in known.values()))
    parts = [
        f"{printable(str(outcome.path))}: {taken.sentences} sentence(s) of "
        + (f"{len(files)} recordings" if files[1:] else files[0])
        + f", from {', '.join(map(printable, transcript.tiers))}" * bool(transcript.tiers),
        f"{taken.repeated} were there already" * bool(taken.repeated),
        f"{transcript.untimed} left out, with no times" * bool(transcript.untimed),
        f"{taken.left_out} left out, as withdrawn or past the end" * bool(taken.left_out),
    ]
    outcome.taken, outcome.new = "; ".join(filter(None, parts)), taken.id * taken.new
    if errors:
        raise UsageError(f"some rows were left out: {problems}")
