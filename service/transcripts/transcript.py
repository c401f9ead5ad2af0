"""What a transcript file holds, whatever its format."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True, order=True)
class Line:
    start: float  # seconds
    end: float
    text: str
    file: str = ""  # where a table names the recording of each row
    channel: str = ""


@dataclass(frozen=True)
class Tier:
    """A tier of ELAN or Praat, a column of a table, or all the cues of a subtitle file."""

    name: str
    lines: list[Line]
    kind: str = ""  # ELAN's linguistic type
    speaker: str = ""
    untimed: int = 0  # annotations that have text and no times


@dataclass(frozen=True)
class Document:
    tiers: list[Tier]
    links: dict[str, float] = field(default_factory=dict)  # each linked recording, and its time at the tiers' zero


@dataclass(frozen=True)
class Transcript:
    lines: list[Line]  # in order, on the clock of the first of `media`
    media: list[str]  # the linked or likely names of the recording, best first
    tiers: list[str] = field(default_factory=list)  # those that were taken, where the file has named ones
    untimed: int = 0  # annotations that were left out, as they have no times
    shifts: dict[str, float] = field(default_factory=dict)  # of the `media` that have another clock

    def lines_for(self, media: str) -> list[Line]:
        """The lines on the clock of one of `media`: ELAN gives each linked file its own origin."""
        return shifted(self.lines, self.shifts.get(media, 0.0))


def shifted(lines: list[Line], seconds: float) -> list[Line]:
    """Without those that would then begin before the recording."""
    moved = (replace(line, start=round(line.start + seconds, 6), end=round(line.end + seconds, 6)) for line in lines)
    return [line for line in moved if line.start >= 0]
