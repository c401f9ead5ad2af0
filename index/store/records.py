"""What the store keeps as JSON. docs/store.md describes the format; a change here is a change of format."""

import os
from dataclasses import dataclass, field
from typing import Any

FORMAT = 1
STATES = ("indexed", "duplicate", "no_speech", "failed", "missing", "forgotten", "queued")

Signature = list[int]  # a file's size, modification time and change time


@dataclass
class Header:
    """The one record that describes the whole store."""

    format: int = FORMAT
    model: str = ""  # the acoustic model; it is fixed once there is speech
    folder: str = ""
    states: dict[str, int] = field(default_factory=dict)  # how many files are in each
    queued_bytes: int = 0
    seconds: float = 0.0  # of indexed recordings
    speech_frames: int = 0
    next_passage: int = 0
    next_topic: int = 1
    next_term: int = 1
    revision: int = 0  # rises with every change that can move the topics
    erasures: int = 0
    requeues: int = 0  # rises when a file is queued by anything but a scan
    units_stage: int = 0  # how many of the planned unit trainings are done
    quantiser_frames: int = 0  # the speech there was when the FAISS quantiser was trained
    generation: str = ""  # names the units and the quantiser
    bytes_per_second: float = 0.0
    times_real_time: float = 0.0


@dataclass
class File:
    """A name in the watched folder."""

    name: str
    signature: Signature
    digest: str = ""  # of the content that it last held
    present: bool = True
    queued: bool = True
    error: str = ""
    withdrawn: bool = False  # forgotten before its content was known
    state: str = ""  # one of STATES, derived from the rest
    reason: str = ""


@dataclass
class Recording:
    """A content, by the SHA-256 of its bytes."""

    digest: str
    state: str  # indexed, duplicate, no_speech or forgotten
    seconds: float
    note: str = ""
    names: list[str] = field(default_factory=list)  # the first is the one that results use
    passages: list[int] = field(default_factory=list)
    original: str = ""  # the recording that this one is a copy of
    copies: list[str] = field(default_factory=list)


@dataclass
class PassageInfo:
    digest: str
    frames: int
    start: int  # on the recording's timeline
    end: int


@dataclass
class Label:
    text: str = ""
    hidden: bool = False


@dataclass
class Snapshot:
    """The published topics. Their arrays are in other tables."""

    time: float
    revision: int
    horizon: int  # passages from this id on were only folded in
    wanted: int | None
    model: str
    terms_frames: int  # the speech there was when all terms were last found afresh
    cold_frames: int  # and when a cold start was last tried
    iterations: int
    topics: list[dict[str, Any]]  # id, share, recordings, main, clips, rests_on


def printable(name: str) -> str:
    """A file name as it is printed: bytes that are not UTF-8, and control characters, are escaped."""
    text = os.fsencode(name).decode("utf-8", "backslashreplace")
    return text.translate(_CONTROLS)


_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), 127)} | {
    code: f"\\u{code:04x}" for code in range(128, 160)
}
