"""What could not be read of a sound track, and how to say it."""

from dataclasses import dataclass


@dataclass
class Losses:
    places: int = 0
    first_s: float = float("inf")
    pending: bool = False  # something was lost since the last good frame, so its place is not yet known
    cut_at_s: float | None = None
    ended_at_s: float | None = None  # the file goes on, but nothing more of it decodes
    unread: str = ""  # why none of it could be read

    def lose(self, time_s: float) -> None:
        self.places, self.first_s, self.pending = self.places + 1, min(self.first_s, time_s), False

    def __str__(self) -> str:
        notes = [f"not read: {self.unread}"] if self.unread else []
        if self.places:
            notes.append(f"damaged: sound is lost in {self.places} place(s), the first at {self.first_s:.1f} s")
        if self.ended_at_s is not None:
            notes.append(f"damaged: what follows {self.ended_at_s:.1f} s cannot be decoded")
        if self.cut_at_s is not None:
            notes.append(f"cut short: the audio ends at {self.cut_at_s:.1f} s, before its header says")
        return "; ".join(notes)
