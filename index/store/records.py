"""What the store keeps as JSON. docs/store.md describes the format; a change here is a change of format."""

import os
from typing import Literal, get_args

from msgspec import Struct

from zrstream.extent import Extent
from zrstream.timebase import FRAME_RATE

FORMAT = 2
STATES = ("indexed", "duplicate", "no_speech", "failed", "missing", "forgotten", "queued")

Signature = list[int]  # a file's size, modification time and change time
GroupKind = Literal["collection", "broad"]
LabelKind = Literal["topic", "term", "collection", "broad"]
LABEL_KINDS: tuple[LabelKind, ...] = get_args(LabelKind)
CorrectionKind = Literal["merge", "split", "assign"]
ConsentKind = Literal["withdrawal", "restriction"]
LineKind = Literal["sentences", "marks"]
LINE_KINDS: tuple[LineKind, ...] = get_args(LineKind)


class Header(Struct):
    """The one record that describes the whole store."""

    model: str = ""  # the acoustic model; it is fixed once there is speech
    folder: str = ""
    linked: list[str] = []  # the real paths of the folders elsewhere that links in it lead to
    topics: int | None = None  # the number that was asked for
    states: dict[str, int] = {}  # how many files are in each
    queued_bytes: int = 0
    seconds: float = 0.0  # of indexed recordings
    speech_frames: int = 0
    channels: bool = False  # whether a channel of any file was heard alone
    next_passage: int = 0
    next_topic: int = 1
    next_term: int = 1
    next_group: dict[str, int] = {}  # by kind
    revision: int = 0  # rises with every change that can move the topics
    erasures: int = 0
    consents: int = 0  # rises with every change to withdrawals and restrictions
    corrections: int = 0  # and to corrections
    snapshots: int = 0  # how many were published
    unswept: bool = False  # a content may have lost its last name, or a fingerprint its recording
    unpurged: bool = False  # withdrawn speech may be left in freed pages or in the FAISS file
    purges: int = 0  # rises to make staged work let go of old pages
    units_stage: int = 0  # how many of the planned unit trainings are done
    quantiser_frames: int = 0  # the speech there was when the FAISS quantiser was trained
    generation: str = ""  # names the units and the quantiser
    bytes_per_second: float = 0.0
    times_real_time: float = 0.0


class File(Struct):
    """A name in the watched folder."""

    name: str
    signature: Signature
    digest: str = ""  # of the last audio that it held
    present: bool = True
    queued: bool = True
    error: str = ""
    passing: bool = False  # the error may not be the file's own, so it is tried again
    withdrawn: bool = False  # by name, whatever it holds
    restricted: bool = False  # likewise
    state: str = ""  # one of STATES, derived from the rest
    reason: str = ""


class Content(Struct):
    """The bytes of a file, by their SHA-256."""

    digest: str
    seconds: float
    note: str = ""
    names: list[str] = []
    recordings: list[str] = []  # one for each channel that is heard alone; none without speech


class Recording(Struct):
    """A sound. It keeps its id when the file that holds it is renamed or retagged."""

    id: str
    content: str
    seconds: float
    added: float  # Unix time; 0 if it is not known
    channel: str = ""
    name: str = ""  # the one that results use; empty while no name holds it, or none that may be used
    passages: list[int] = []  # none in a copy
    original: str = ""  # the recording that this one is a copy of
    offset: int | None = None  # where it starts in that one, if that is known
    copies: list[str] = []
    # What follows from the withdrawals and restrictions. All of a recording is (0, ENDLESS).
    withdrawn: list[Extent] = []
    restricted: list[Extent] = []
    restricted_name: bool = False
    erased: list[Extent] = []  # speech that the passages lack, because it was withdrawn

    @property
    def frames(self) -> int:
        return round(self.seconds * FRAME_RATE)


class PassageInfo(Struct):
    recording: str
    frames: int
    start: int  # on the recording's timeline
    end: int


class Place(Struct, frozen=True, array_like=True):
    """What a decision is anchored to: frames of a sound, whose fingerprint is kept for as long as the decision."""

    sound: str  # the id of a recording, which may be gone
    start: int
    end: int


class Relation(Struct):
    """What a recording shares with a sound that decisions refer to."""

    overlaps: list[tuple[int, int, int]]  # start and end in the sound, and the offset in the recording
    within: bool  # the recording has next to no other speech
    holds: bool  # it has next to all of the sound's
    substantial: bool  # the sound is more than a jingle in it
    same: bool


class Consent(Struct):
    """A withdrawal or a restriction, known by sound and by name."""

    id: str
    kind: ConsentKind
    time: float
    stretch: Extent | None  # as it was asked for; None for all of a recording
    names: list[str]  # they move with the file
    places: list[Place] = []
    digests: list[str] = []  # of the versions and whole copies of the file
    inodes: list[int] = []  # a file that is renamed as it grows keeps nothing else
    originals: list[str] = []  # recordings that go whole with it, but whose other excerpts stay
    admitted: list[str] = []  # sounds that are let in all the same
    version: int = 0


class Label(Struct):
    """A person's name for a topic, a group of them or a term, or the hiding of a term."""

    id: int
    kind: LabelKind
    time: float
    places: list[Place]  # the topic's stretches, or the term's most typical occurrences
    text: str = ""
    hidden: bool = False
    number: int = 0  # the topic or term that last had it
    size: int = 0  # how many occurrences a term had


class Placed(Struct):
    """A label as a topic or term now has it."""

    text: str = ""
    hidden: bool = False
    label: int = 0


class Correction(Struct):
    """Two groups of stretches: they are one topic (merge), they are two (split), or the first joins the second."""

    id: int
    kind: CorrectionKind
    time: float
    first: list[Place]
    second: list[Place]


class Line(Struct, frozen=True, array_like=True):
    """What a person wrote for some frames of a sound: a sentence, or a word that is or is not said there."""

    id: int  # of the decision; the sentences of one transcript share it
    time: float
    start: int
    end: int
    text: str
    wrong: bool = False  # the word is not said there
    terms: tuple[int, ...] = ()  # those that now have a sure place at a word
    alone: bool = False  # it is a decision of its own, and not of a transcript


class Transcript(Struct):
    """A file that sentences were taken from."""

    id: int
    time: float
    source: str  # its name in the watched folder, or else its path
    sounds: list[str]


class Sidecar(Struct):
    """A file in the watched folder that looks like a transcript."""

    name: str
    signature: Signature
    tried: Signature = []  # as it was when it was last read
    problem: str = ""  # why that failed, in whole or in part
    tiers: list[str] = []  # those that were asked for when it was last taken in


class Lesson(Struct):
    """What the speller of a collection was learned from."""

    speller: str  # a digest of the sentences
    closed: dict[str, list[Extent]]  # for each recording, what its audience could not hear then
    seconds: float  # of sentences
    problem: str = ""  # why there is no speller


class Spelling(Struct, array_like=True):
    """A guess at how a term is written."""

    text: str
    confidence: float
    spans: list[int]  # the occurrences that were listened to
    agreeing: list[int]  # those that say it, the most typical first


class SummaryClip(Struct):
    passage: int
    term: int
    start: int  # on the recording's timeline
    end: int


class Orthography(Struct):
    """All that has been learned from the transcripts that one audience may read."""

    lessons: dict[int, Lesson] = {}  # by collection; 0 while there is none
    spellings: dict[int, Spelling] = {}  # by term
    clips: dict[int, list[SummaryClip]] = {}  # by topic: a place of each guessed keyword


class Outline(Struct):
    """A topic, as one audience may know it."""

    id: int
    clips: list[SummaryClip]
    share: float = 0.0
    recordings: int = 0
    main: list[str] = []
    rests_on: str = ""


class Group(Struct):
    """A collection, or a broad topic."""

    id: int
    kind: GroupKind
    topics: list[int]


class Snapshot(Struct):
    """The published topics. Their arrays are in other tables."""

    time: float
    revision: int
    horizon: int  # passages from this id on were only folded in
    wanted: int | None
    model: str
    cold_frames: int  # the speech there was when a cold start was last tried
    erasures: int = -1
    corrections: list[int] = []  # those that found their place
    iterations: int = 0
    topics: list[Outline] = []  # for the curator
    public: list[Outline] = []  # for others
    groups: list[Group] = []
    cursor: int = 0  # the old passage whose terms are the next to be clustered again


class Event(Struct):
    time: float
    event: str
    topic: int
    other: int | None


def printable(name: str) -> str:
    """A file name as it is printed: bytes that are not UTF-8, and control characters, are escaped."""
    text = os.fsencode(name).decode("utf-8", "backslashreplace")
    return text.translate(_CONTROLS)


_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), 127)} | {
    code: f"\\u{code:04x}" for code in range(128, 160)
}
