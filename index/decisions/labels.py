"""Users' names for topics and terms."""

from typing import Literal

from zrstream.errors import UsageError
from zrstream.index.store.database import Transaction
from zrstream.index.store.records import Label

Kind = Literal["topic", "term"]

MAX_CHARACTERS = 500


def of(txn: Transaction, kind: Kind, number: int) -> Label:
    return txn.labels.get(f"{kind}:{number}") or Label()


def successor(txn: Transaction, kind: Kind, number: int) -> int:
    """The id that now stands for `number`, which is itself unless it has ended."""
    while 0 < number < 1 << 31 and (successor := txn.successors[kind].get(number)) is not None:
        number = successor
    return number


def every(txn: Transaction) -> list[tuple[str, int, Label]]:
    """Kind, id and label; topics first."""
    found = [(key.split(":")[0], int(key.split(":")[1]), label) for key, label in txn.labels.items()]
    return sorted(found, key=lambda row: (row[0] != "topic", row[1]))


def assign(txn: Transaction, kind: Kind, number: int, text: str | None = None, hidden: bool | None = None) -> int:
    """Set the text, the hiding or both, of an id or its successor. Returns the id that was labelled."""
    if not 0 < number < (txn.header.next_topic if kind == "topic" else txn.header.next_term):
        raise UsageError(f"there is no {kind} {number}")
    number = successor(txn, kind, number)
    label = of(txn, kind, number)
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
        txn.header.revision += 1
    if label == Label():
        txn.labels.discard(f"{kind}:{number}")
    else:
        txn.labels[f"{kind}:{number}"] = label
    return number
