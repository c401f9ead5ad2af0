"""Commands that name and correct topics and terms."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from zrstream.errors import UsageError
from zrstream.service.commands.options import (
    BroadId,
    CollectionId,
    Config,
    End,
    Start,
    StoreDir,
    TermId,
    TopicId,
    one_of,
    open_store,
)

if TYPE_CHECKING:
    from zrstream.index import Archive, LabelKind

log = logging.getLogger(__name__)

Undo = Annotated[bool, Option("--undo", help="Take back the last such correction.")]


def advise(archive: Archive) -> None:
    """Point out the decisions that want a second look."""
    for numbers in archive.namesakes():
        options = " ".join(f"--topic {number}" for number in numbers)
        log.info(
            "topics %s have one name; `zrstream merge %s` makes them one", " and ".join(map(str, numbers)), options
        )
    if count := len(archive.unplaced()):
        log.info("%d decision(s) have no place at present; `zrstream export decisions` lists them", count)


def respell(archive: Archive) -> None:
    """After a change in what may be learned from. The daemon, if there is one, does it in its own time."""
    if archive.spelling_is_due() and not archive.status()["running"]:
        log.info("that is done; now bringing the spelling up to date, which Ctrl-C leaves to the next `index`")
        archive.spell()


def label(
    text: Annotated[str | None, Argument(help='The name, in any script; "" removes it.')] = None,
    topic: TopicId = None,
    term: TermId = None,
    collection: CollectionId = None,
    broad: BroadId = None,
    hide: Annotated[bool | None, Option("--hide/--show", help="Keep a term out of topics and summaries.")] = None,
    table: Annotated[
        Path | None, Option("--import", metavar="CSV", help="A filled-in `export labels` or `lexicon`.")
    ] = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Name a topic, a collection or a term, or hide a term."""
    from zrstream.service.commands.label_import import import_labels

    ids: dict[LabelKind, int | None] = {"topic": topic, "term": term, "collection": collection, "broad": broad}
    one_of(**{str(kind): number for kind, number in ids.items()}, **{"import": table})
    if (table is None) == (text is None and hide is None):
        raise UsageError("give a name, --hide or --show with an id, and nothing else with --import")
    with open_store(store, config) as archive:
        if table is not None:
            log.info("imported %d label(s)", import_labels(archive, table))
        for kind, number in ids.items():
            if number is not None:
                log.info("labelled %s %d", kind, archive.label(kind, number, text, hide))
        advise(archive)


def merge(
    topics: Annotated[list[int], Option("--topic", metavar="ID", help="Give two or more.")],
    undo: Undo = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Make topics one, for good."""
    if len(topics) < 2 and not undo:
        raise UsageError("give two topics: zrstream merge --topic A --topic B")
    with open_store(store, config) as archive:
        if undo:
            _undo(archive, archive.last_correction("merge", topics[0]))
            return
        numbers = archive.merge(*topics)
        _done(f"they are now topic {archive.topic(topics[0]).id}", numbers)
        advise(archive)


def split(
    topic: Annotated[int, Option(metavar="ID")], undo: Undo = False, store: StoreDir = None, config: Config = None
) -> None:
    """Make a topic two, for good."""
    with open_store(store, config) as archive:
        if undo:
            _undo(archive, archive.last_correction("split", topic))
            return
        before = {each.id for each in archive.topics()}
        number = archive.split(topic)
        new = ", ".join(str(each.id) for each in archive.topics() if each.id not in before)
        _done(f"topic {new} is split from it", [number])


def assign(
    file: Annotated[str, Argument(metavar="FILE")],
    topic: TopicId = None,
    start: Start = None,
    end: End = None,
    undo: Undo = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Put a recording, or a stretch of it, in a topic for good."""
    with open_store(store, config) as archive:
        if undo:
            _undo(archive, archive.last_correction("assign", file, start, end))
        elif topic is None:
            raise UsageError("give the topic: zrstream assign FILE --topic ID")
        else:
            _done("assigned", [archive.assign(file, topic, start, end)])


def undo(
    decision: Annotated[str, Argument(metavar="ID", help="As `export decisions` lists it.")],
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Take back a label, a correction, a transcript or a marked word."""
    if not decision.isdecimal() or len(decision) > 9:
        raise UsageError(
            "that is no such id; for withdrawals and restrictions, use `forget --undo` or `restrict --undo`"
        )
    with open_store(store, config) as archive:
        _undo(archive, int(decision))
        respell(archive)


def _done(outcome: str, numbers: list[int]) -> None:
    log.info("%s; %s takes that back", outcome, " and ".join(f"`zrstream undo {number}`" for number in numbers))


def _undo(archive: Archive, number: int) -> None:
    archive.undo(number)
    log.info("took back decision %d", number)
