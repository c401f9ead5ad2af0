"""Commands that find words, and say how they are written."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zrstream.errors import UsageError
from zrstream.service.commands.options import (
    Config,
    End,
    Json,
    ModelDir,
    Public,
    Start,
    StoreDir,
    open_store,
)

log = logging.getLogger(__name__)

Channel = Annotated[str, Option(metavar="NAME", help="Where the file has several, as results name it.")]


def search(
    audio: Annotated[str | None, Argument(help="A clip, any recording, or the name of one in the store.")] = None,
    text: Annotated[str | None, Option(metavar="WORD", help="A word or phrase, as it is written.")] = None,
    start: Start = None,
    end: End = None,
    channel: Channel = "",
    public: Public = False,
    limit: Annotated[int, Option(metavar="N", help="The most hits.")] = 20,
    as_json: Json = False,
    model: ModelDir = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Find where a word or phrase is said: a spoken one, or a typed one."""
    from zrstream.service.commands.display import clock, heard_in, print_json, print_table

    if audio is None and (text is None or (start, end, channel) != (None, None, "")):
        raise UsageError("give a recording or a clip, with --start and --end if need be; or --text WORD alone")
    with open_store(store, config, model=model) as archive:
        reader = archive.public if public else archive
        if audio is None:
            hits = reader.search_text(text or "", limit)
        else:
            hits = reader.search(audio, start or 0.0, end, limit, channel, text or "")
        unspelt = audio is None and not hits and not archive.can_spell()
    if as_json:
        print_json({"hits": hits})
    elif hits:
        print_table(
            ["File", "Start", "End", "Score"],
            [
                (
                    heard_in(h.file, h.channel),
                    clock(h.start),
                    clock(h.end),
                    "confirmed" if h.confirmed else f"{h.score:.2f}",
                )
                for h in hits
            ],
        )
    elif unspelt:
        print("Nobody has named or marked that word. To find any word, `zrstream learn` from some transcripts.")
    else:
        print("Nothing like it was found.")


def word(
    text: Annotated[str, Argument(help="The word or phrase, as it is written.")],
    file: Annotated[str, Argument(metavar="FILE", help="A recording in the store.")],
    start: Start = None,
    end: End = None,
    wrong: Annotated[bool, Option("--wrong", help="It is not that word.")] = False,
    channel: Channel = "",
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Say that this is, or is not, that word. Every later search for it goes by that."""
    if start is None or end is None:
        raise UsageError("say where the word is: zrstream word TEXT FILE --start S --end S")
    with open_store(store, config) as archive:
        log.info("marked; `zrstream undo %d` takes that back", archive.word(text, file, start, end, wrong, channel))


def learn(
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH...]", help="Transcripts, or folders of them.")] = None,
    tiers: Annotated[
        list[str] | None, Option("--tier", metavar="NAME", help="A tier that holds what was said.")
    ] = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Learn to spell from transcripts: ELAN, TextGrid, SRT, WebVTT, or a table of file, start, end and text."""
    from zrstream.service.commands import display, outline
    from zrstream.service.settings import load_settings
    from zrstream.service.transcripts.folders import files_in
    from zrstream.service.transcripts.intake import take_transcripts

    files = files_in(paths or [])
    tiers = tiers or list(load_settings(config, store=store).tiers)
    with open_store(store, config) as archive:
        if not (files or archive.spelling_is_due() or archive.status()["spelling"]):
            raise UsageError("give some transcripts, or a folder of them: zrstream learn PATH...")
        for outcome in (outcomes := take_transcripts(archive, [(path, tiers) for path in files])):
            for line in filter(None, (outcome.taken, outcome.problem)):
                log.info("%s", line)
        if not files or any(each.taken for each in outcomes):
            log.info("learning; this takes up to a minute for each language")
            archive.spell()
            status = archive.status()
            for lesson in status["spelling"]:
                log.info("spelling %s", display.lesson_line(lesson, status["collections"] > 1))
            if any(topic.keywords for topic in archive.topics()):
                outline.show_topics(archive)
    if faulty := sum(bool(each.problem) for each in outcomes):
        raise UsageError(f"{faulty} of {len(files)} file(s) could not be taken in whole; what they gave before stays")


COMMANDS = (search, word, learn)
