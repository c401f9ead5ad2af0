"""Commands that find words, and say how they are written."""

from typing import Annotated

from typer import Argument, Option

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


def search(
    audio: Annotated[str, Argument(help="A clip, any recording, or the name of one in the store.")],
    start: Start = None,
    end: End = None,
    channel: Annotated[str, Option(metavar="NAME", help="Where the file has several, as results name it.")] = "",
    public: Public = False,
    limit: Annotated[int, Option(metavar="N", help="The most hits.")] = 20,
    as_json: Json = False,
    model: ModelDir = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Find where else a word or phrase is said."""
    from zrstream.service.commands.display import clock, heard_in, print_json, print_table

    with open_store(store, config, model=model) as archive:
        hits = (archive.public if public else archive).search(audio, start or 0.0, end, limit, channel)
    if as_json:
        print_json({"hits": hits})
    elif hits:
        print_table(
            ["File", "Start", "End", "Score"],
            [(heard_in(h.file, h.channel), clock(h.start), clock(h.end), f"{h.score:.2f}") for h in hits],
        )
    else:
        print("Nothing like it was found.")


COMMANDS = (search,)
