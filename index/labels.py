"""Users' names for topics and terms."""

from typing import Literal

from zrstream.errors import UsageError
from zrstream.index.records import Label
from zrstream.index.store import View

Kind = Literal["topic", "term"]

MAX_CHARACTERS = 500


def of(view: View, kind: Kind, number: int) -> Label:
    return view.labels.get(f"{kind}:{number}") or Label()


def successor(view: View, kind: Kind, number: int) -> int:
    """The id that now stands for `number`, which is itself unless it has ended."""
    while 0 < number < 1 << 31 and (heir := view.heirs[kind].get(number)) is not None:
        number = heir
    return number


def every(view: View) -> list[tuple[str, int, Label]]:
    """Kind, id and label; topics first."""
    found = [(key.split(":")[0], int(key.split(":")[1]), label) for key, label in view.labels.items()]
    return sorted(found, key=lambda row: (row[0] != "topic", row[1]))


def assign(view: View, kind: Kind, number: int, text: str | None = None, hidden: bool | None = None) -> int:
    """Set the text, the hiding or both, of an id or its successor. Returns the id that was labelled."""
    if not 0 < number < (view.header.next_topic if kind == "topic" else view.header.next_term):
        raise UsageError(f"there is no {kind} {number}")
    number = successor(view, kind, number)
    label = of(view, kind, number)
    if text is not None:
        if len(text) > MAX_CHARACTERS:
            raise UsageError(f"a label of {len(text)} characters is over the limit of {MAX_CHARACTERS}")
        if any(
            ord(c) < 32 or 127 <= ord(c) < 160 or 0xD800 <= ord(c) < 0xE000 or c in "\ufffe\uffff"
            for c in " ".join(text.split())
        ):
            raise UsageError("a label must be UTF-8 text without control characters")
        label.text = " ".join(text.split())
    if hidden is not None and hidden != label.hidden:
        if kind != "term":
            raise UsageError("only a term can be hidden")
        label.hidden = hidden
        view.header.revision += 1
    if label == Label():
        view.labels.discard(f"{kind}:{number}")
    else:
        view.labels[f"{kind}:{number}"] = label
    return number
