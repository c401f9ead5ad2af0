"""Routes by which a curator changes things. Each is told what its sender saw, and refuses if that no longer holds."""

from typing import Any, Literal

from msgspec import Struct

from zrstream.errors import UsageError
from zrstream.index import Archive, ConsentKind, LabelKind
from zrstream.service.web.apart import apart
from zrstream.service.web.routes import ConflictError, Named, Number, Paging, Place, Route, Seconds, Text, Visit


class Naming(Struct):
    kind: LabelKind
    id: Number
    was: Text
    text: Text | None = None
    hidden: bool | None = None


class Typed(Place, kw_only=True):
    text: Text
    was: Text  # what a person had written there


class Marking(Place, kw_only=True):
    text: Text
    wrong: bool


class Correcting(Struct):
    """`id` is a topic or, for `undo`, a correction."""

    kind: Literal["merge", "split", "assign", "undo"]
    id: Number
    seen: Text  # the version of the corrections
    other: Number = 0
    file: Text = ""
    start: Seconds | None = None
    end: Seconds | None = None


class Undoing(Struct):
    id: Number
    was: Text | None = None  # its text, where the sender chose it from a list


class Closing(Struct):
    kind: ConsentKind
    file: Text
    start: Seconds | None = None
    end: Seconds | None = None
    trial: bool = True  # only say what it would cover


class Lifting(Struct):
    id: Text
    trial: bool = True


def _require_unchanged(was: str, now: str) -> None:
    if was != now:
        change = f"changed this to “{now}”" if now else "removed this"
        raise ConflictError(f"someone else has just {change}. Yours was not saved; save again to replace theirs", now)


def _stored_name(archive: Archive, name: str) -> str:
    """Commands also take the path of a file that is not in the store; the page may not."""
    return archive.browser.entries(name)[0].file


def _decisions(archive: Archive) -> list[dict[str, Any]]:
    columns, rows = archive.table("decisions")
    return [dict(zip(columns, row, strict=True)) for row in rows]


def decisions(visit: Visit, asked: Paging) -> object:
    """The latest first."""
    found = _decisions(visit.archive)[::-1]
    return {"total": len(found), "decisions": found[asked.part]}


def _labelled(archive: Archive, kind: LabelKind, number: int) -> tuple[int, str]:
    """The id that now stands for one, and its label."""
    if kind == "term":
        return (term := archive.term(number)).id, term.label
    found = archive.topic(number) if kind == "topic" else archive.group(kind, number)
    return found.id, found.label


def label(visit: Visit, asked: Naming) -> object:
    archive, kind = visit.archive, asked.kind
    number, was = _labelled(archive, kind, asked.id)
    if number != asked.id:
        raise ConflictError(f"this {kind} has just become part of {kind} {number}, so nothing was saved")
    if asked.text is not None:
        _require_unchanged(asked.was, was)
    archive.label(kind, number, asked.text, asked.hidden)
    return {"id": number, "was": was, "text": _labelled(archive, kind, number)[1]}


def transcribe(visit: Visit, asked: Typed) -> object:
    archive, middle = visit.archive, (asked.start + asked.end) / 2
    there = archive.sentences(name := _stored_name(archive, asked.file), asked.start, asked.end, asked.channel)
    written = (each.text for each in there if each.start <= middle < each.end and not each.guessed)
    _require_unchanged(asked.was, next(written, ""))
    return {"id": archive.transcribe(name, asked.start, asked.end, asked.text, asked.channel)}


def word(visit: Visit, asked: Marking) -> object:
    archive, middle = visit.archive, (asked.start + asked.end) / 2
    name = _stored_name(archive, asked.file)
    there = (each for each in archive.marks(asked.text) if (each.file, each.channel) == (name, asked.channel))
    if any(each.start <= middle < each.end and each.wrong != asked.wrong for each in there):
        theirs = "right" if asked.wrong else "wrong"
        raise ConflictError(f"someone has marked that place {theirs}. To change that, take their mark back first")
    return {"id": archive.word(asked.text, name, asked.start, asked.end, asked.wrong, asked.channel)}


def undo(visit: Visit, asked: Undoing) -> None:
    """A name, a sentence or a mark."""
    found = next((each for each in _decisions(visit.archive) if each["id"] == asked.id), None)
    if found is None or asked.was not in (None, found["text"]):
        raise ConflictError("someone else has just changed that, or taken it back, so nothing was done")
    if found["kind"] in ("merge", "split", "assign"):
        raise UsageError("a correction is undone through /api/correct")
    visit.archive.undo(asked.id)


def correct(visit: Visit, asked: Correcting) -> object:
    archive = visit.archive
    if asked.seen != archive.browser.versions().corrections:
        raise ConflictError("someone else has just corrected the topics. Look at them again, and then repeat this")
    if asked.kind == "merge":
        return {"id": apart(archive, "merge", asked.id, asked.other)[0]}
    if asked.kind == "assign":
        return {"id": apart(archive, "assign", _stored_name(archive, asked.file), asked.id, asked.start, asked.end)}
    return {"id": apart(archive, asked.kind, asked.id)}


def close(visit: Visit, asked: Closing) -> object:
    """Withdraw or restrict. The id is None for a trial, and for what was decided before."""
    name = _stored_name(archive := visit.archive, asked.file)
    if asked.trial:
        return {"reach": archive.reach(asked.kind, name, start=asked.start, end=asked.end)}
    before = {each["id"] for each in _decisions(archive)}
    (archive.forget if asked.kind == "withdrawal" else archive.restrict)(name, start=asked.start, end=asked.end)
    made = (each["id"] for each in _decisions(archive) if each["kind"] == asked.kind and each["id"] not in before)
    return {"id": next(made, None)}


def lift(visit: Visit, asked: Lifting) -> object:
    return {"reach": visit.archive.lift(asked.id, asked.trial)}


def retry(visit: Visit, asked: Named) -> object:
    return {"queued": visit.archive.retry(_stored_name(visit.archive, asked.file))}


ROUTES = (
    Route("GET", "/api/decisions", "curator", decisions),
    Route("POST", "/api/label", "curator", label, "deciding"),
    Route("POST", "/api/transcribe", "curator", transcribe, "deciding"),
    Route("POST", "/api/word", "curator", word, "deciding"),
    Route("POST", "/api/undo", "curator", undo, "deciding"),
    Route("POST", "/api/close", "curator", close, "deciding"),
    Route("POST", "/api/lift", "curator", lift, "deciding"),
    Route("POST", "/api/retry", "curator", retry, "deciding"),
    Route("POST", "/api/correct", "curator", correct, "refitting"),
)
