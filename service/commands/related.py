"""`zrstream related`: the recordings most like one."""

from typing import Annotated

from typer import Argument, Option

from zrstream.service.commands.options import Config, End, Json, Public, Start, StoreDir, open_store


def related(
    file: Annotated[str, Argument(help="A name as `export files` prints it.")],
    start: Start = None,
    end: End = None,
    limit: Annotated[int, Option(metavar="N", help="The most recordings.")] = 10,
    public: Public = False,
    as_json: Json = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """List the recordings most like this one, or like a part of it, and the words that they share."""
    from zrstream.service.commands.display import clock, heard_in, print_json, print_table, word_of

    with open_store(store, config) as archive:
        relatives = (archive.public if public else archive).related(file, start or 0.0, end, limit)
    if as_json:
        print_json({"related": relatives})
        return
    rows = []
    for each in relatives:
        words = (
            f"{clock(word.here.start)} here, {clock(word.there.start)} there: term {word.here.term} "
            + word_of(word.here)
            for word in each.words
        )
        rows.append((heard_in(each.file, each.channel), f"{each.score:.1f}", "\n".join(words)))
    print_table(["File", "Score", "Shared words"], rows, lines=True)
