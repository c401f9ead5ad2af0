"""Commands that ask about and play what the store holds."""

import logging
from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zrstream.errors import UsageError
from zrstream.service.commands.curating import advise
from zrstream.service.commands.options import (
    BroadId,
    CollectionId,
    Config,
    Doubtful,
    Everything,
    Json,
    Public,
    StoreDir,
    TermId,
    TopicId,
    one_of,
    open_store,
)

log = logging.getLogger(__name__)


def query(
    topic: TopicId = None,
    term: TermId = None,
    file: Annotated[str | None, Option(metavar="NAME", help="A recording and its timeline.")] = None,
    collection: CollectionId = None,
    broad: BroadId = None,
    since: Annotated[
        date | None, Option(parser=date.fromisoformat, metavar="YYYY-MM-DD", help="What is new or growing.")
    ] = None,
    as_json: Json = False,
    doubtful: Doubtful = False,
    public: Public = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Print the current topics, or one topic, term or file in detail."""
    from zrstream.service.commands import display, outline

    chosen = {"topic": topic, "term": term, "file": file, "collection": collection, "broad": broad, "since": since}
    if any(value is not None for value in chosen.values()):
        one_of(**chosen)
    with open_store(store, config) as archive:
        reader = archive.public if public else archive
        if topic is not None:
            display.print_json(reader.topic(topic)) if as_json else display.show_topic(reader.topic(topic), topic)
        elif term is not None:
            (display.print_json if as_json else display.show_term)(reader.term(term, doubtful))
        elif file is not None:
            display.print_json(reader.file(file)) if as_json else display.show_file(reader, reader.file(file))
        elif since is not None:
            display.print_json({"topics": reader.since(since)}) if as_json else outline.show_growth(reader.since(since))
        else:
            (outline.print_topics if as_json else outline.show_topics)(reader, collection, broad)
            if not (public or as_json):
                advise(archive)


def status(
    file: Annotated[str | None, Argument(help="Say why this file is in its state.")] = None,
    as_json: Json = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Counts, backlog, speed, age of the topics and disk use."""
    from zrstream.service.commands import display

    if file is not None:
        query(file=file, as_json=as_json, store=store, config=config)
        return
    with open_store(store, config) as archive:
        display.print_json(archive.status()) if as_json else display.show_status(archive)


def audio(
    output: Annotated[Path, Argument(help="A new .wav, .flac, .mp3 or .opus file.")],
    topic: TopicId = None,
    term: TermId = None,
    limit: Annotated[int, Option(metavar="N", min=1, max=5000, help="The most clips.")] = 50,
    doubtful: Doubtful = False,
    everything: Everything = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a topic's summary, or a term's occurrences, as one audio file with a cue list."""
    from zrstream.service.export.listening import write_medley

    one_of(topic=topic, term=term)
    with open_store(store, config) as archive:
        reader = archive if everything else archive.public
        clips = reader.term(term, doubtful).clips if term is not None else reader.topic(topic or 0).clips
        if not clips:
            raise UsageError("it has no clips" + " that are sure to be one word: give --doubtful" * (term is not None))
        log.info("wrote %s and %s", output, write_medley(reader, clips[:limit], output))
