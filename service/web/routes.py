"""What a route is: an address, who may use it, and a function of a visit and its checked arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, get_type_hints

from msgspec import Meta, Struct
from starlette.datastructures import Headers

from zrstream.index import Archive, Deck, Reader
from zrstream.service.web.invitations import Role

# Each lane has its own threads, so that slow work holds up only its like. A cost counts against the rate limit.
Lane = Literal["quick", "playing", "comparing", "searching", "packing", "deciding", "refitting"]
COSTS: dict[Lane, int] = {
    "quick": 1,
    "playing": 1,
    "comparing": 10,
    "searching": 20,
    "packing": 100,
    "deciding": 5,
    "refitting": 20,
}
THREADS: dict[Lane, int] = dict.fromkeys(COSTS, 1) | {"quick": 8, "playing": 8}
MAX_S, MAX_ROWS = 48 * 3600, 1000

Text = Annotated[str, Meta(max_length=4096, pattern=r"^[^\x00]*$")]
Seconds = Annotated[float, Meta(ge=0, le=MAX_S)]
Number = Annotated[int, Meta(ge=0, lt=1 << 31)]
Limit = Annotated[int, Meta(ge=1, le=MAX_ROWS)]


class ConflictError(Exception):
    """Someone else has changed what a visitor was about to change. `now` is what they wrote, if it is a text."""

    def __init__(self, message: str, now: str | None = None) -> None:
        super().__init__(message)
        self.now = now


class Nothing(Struct):
    """The arguments of a route that takes none."""


class Named(Struct):
    file: Text


class Paging(Struct):
    offset: Number = 0
    limit: Limit = 50

    @property
    def part(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class Place(Struct, kw_only=True):
    """A span of a recording, which is named as the store names it."""

    file: Text
    start: Seconds
    end: Seconds
    channel: Text = ""

    def __post_init__(self) -> None:
        if self.start >= self.end:
            raise ValueError("the start must be before the end")


@dataclass(frozen=True)
class Visit:
    role: Role
    reader: Reader  # answers as this visitor may be answered
    deck: Deck
    headers: Headers

    @property
    def archive(self) -> Archive:
        """A listener's reader is none, so no route can change anything for one."""
        assert isinstance(self.reader, Archive)
        return self.reader


@dataclass(frozen=True)
class Route:
    method: Literal["GET", "POST"]
    path: str
    role: Role  # the least that may use it
    answer: Callable[[Visit, Any], object]  # gives a response, or what is to be sent as JSON
    lane: Lane = "quick"

    @cached_property
    def arguments(self) -> type[Struct]:
        return get_type_hints(self.answer)["asked"]
