"""From transcript files into an archive. Each is taken or refused on its own."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from zrstream.errors import UsageError
from zrstream.index import Archive, Receipt, RivalError, Sentence, printable
from zrstream.service.transcripts.reading import read_transcript
from zrstream.service.transcripts.transcript import Transcript

BATCH = 200  # files whose recordings are looked up together
SHOWN_PROBLEMS = 3

Meant = dict[str, tuple[str, str] | UsageError]  # by the name that lines give: the name that fits, and the recording's


@dataclass
class Outcome:
    path: Path
    tiers: Sequence[str] = ()  # those asked for
    taken: str = ""  # what was taken in, in words
    problem: str = ""  # it names the file; only its first line is free of the file's text
    new: int = 0  # the id of its decision, if that was made now
    rival: int = 0  # that of a transcript which it disagrees with
    status: os.stat_result | None = None  # before it was read
    transcript: Transcript | None = field(default=None, repr=False)  # until it is settled


def take_transcripts(archive: Archive, files: Sequence[tuple[Path, Sequence[str]]]) -> list[Outcome]:
    """Each file comes with the tiers to take. Nothing is learned from them until `Archive.spell`."""
    outcomes: list[Outcome] = []
    for first in range(0, len(files), BATCH):
        _store_all(archive, batch := [_read(*file) for file in files[first : first + BATCH]])
        outcomes += batch
    # A file that repeated or contradicted another may no longer, as when files have exchanged their names.
    _store_all(archive, outcomes if outcomes[1:] else [])
    _drop_rivals(archive, outcomes)
    for outcome in outcomes:
        if outcome.status:
            archive.note_read(outcome.path, outcome.status, outcome.problem.partition("\n")[0], outcome.tiers)
    return outcomes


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


def _store_all(archive: Archive, outcomes: Iterable[Outcome]) -> None:
    """Only an outcome that rests on what another file gave keeps its transcript."""
    jobs = [(each, each.transcript, _likely(each.path, each.transcript)) for each in outcomes if each.transcript]
    wanted = list({names for *_, likely in jobs for names in likely.values()})
    found = dict(zip(wanted, archive.recordings_meant(wanted), strict=True))
    for outcome, transcript, likely in jobs:
        outcome.problem, outcome.rival, outcome.transcript = "", 0, None
        try:
            _store(archive, outcome, transcript, {name: found[names] for name, names in likely.items()})
        except UsageError as error:
            outcome.problem = f"{printable(str(outcome.path))}: {error}"
            if isinstance(error, RivalError):
                outcome.rival, outcome.transcript = error.rival.id, transcript


def _likely(path: Path, transcript: Transcript) -> dict[str, tuple[str, ...]]:
    """The names that each of its recordings may have, by the name that its lines give."""
    folder = os.path.dirname(os.path.abspath(path))
    return {
        name: (name, os.path.join(folder, name), *_bare(name)) if name else tuple(transcript.media)
        for name in dict.fromkeys(line.file for line in transcript.lines)
    }


def _bare(name: str) -> tuple[str, str]:
    """Without its folder, which may be one of Windows; and without its extension too."""
    return PureWindowsPath(name).name, PureWindowsPath(name).stem


def _store(archive: Archive, outcome: Outcome, transcript: Transcript, meant: Meant) -> None:
    known = {name: each for name, each in meant.items() if not isinstance(each, UsageError)}
    errors = [str(each) for each in meant.values() if isinstance(each, UsageError)]
    problems = "; ".join(errors[:SHOWN_PROBLEMS])
    if errors[SHOWN_PROBLEMS:]:
        problems += f"; and {len(errors) - SHOWN_PROBLEMS} more"
    if not known:
        raise UsageError(problems)
    lines = transcript.lines_for(known[""][0]) if "" in known else transcript.lines
    sentences = [
        Sentence(known[line.file][1], line.start, line.end, line.text, channel=line.channel)
        for line in lines
        if line.file in known
    ]
    taken = archive.learn(outcome.path, sentences, spell=False, whole=not errors)
    outcome.taken = _summary(outcome.path, transcript, [file for _, file in known.values()], taken)
    outcome.new = taken.id if taken.new else outcome.new
    outcome.transcript = transcript if taken.repeated else None
    if errors:
        raise UsageError(f"some rows were left out: {problems}")


def _summary(path: Path, transcript: Transcript, files: list[str], taken: Receipt) -> str:
    recordings = f"{len(set(files))} recordings" if len(set(files)) > 1 else files[0]
    tiers = f", from {', '.join(transcript.tiers)}" if transcript.tiers else ""
    counts = {
        "were there already": taken.repeated,
        "left out, with no times": transcript.untimed,
        "left out, as withdrawn or past the end": taken.left_out,
    }
    notes = "".join(f"; {count} {what}" for what, count in counts.items() if count)
    return printable(f"{path}: {taken.sentences} sentence(s) of {recordings}{tiers}{notes}")


def _drop_rivals(archive: Archive, outcomes: list[Outcome]) -> None:
    """Of files that come together and disagree, nothing tells which is the translation."""
    refused = [each for each in outcomes if each.rival]
    for first in outcomes:
        if first.new and (rivals := [each for each in refused if each.rival == first.new]):
            archive.undo(first.new)
            for each in (group := [first, *rivals]):
                others = " and ".join(str(other.path) for other in group if other is not each)
                each.taken = ""
                each.problem = printable(
                    f"{each.path}: it gives other words for the same speech than {others}, "
                    "so neither was taken. Give `zrstream learn` the one that holds what was said"
                )
