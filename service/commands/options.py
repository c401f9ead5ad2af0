"""The options that commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from zrstream.errors import UsageError

if TYPE_CHECKING:
    from zrstream.index import Archive

StoreDir = Annotated[
    Path | None,
    Option(metavar="DIR", help="The store. [default: $ZRSTREAM_STORE, else the settings file's, else ./.zrstream]"),
]
Config = Annotated[
    Path | None,
    Option(metavar="FILE", help="The settings file. [default: $ZRSTREAM_CONFIG, else /etc/zrstream/zrstream.toml]"),
]
Folder = Annotated[Path | None, Argument(metavar="DIR", help="The folder of recordings. It is only read.")]
ModelDir = Annotated[
    Path | None, Option(metavar="DIR", help="A folder filled by `fetch-model`, in place of a download.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
TopicId = Annotated[int | None, Option(metavar="ID", help="A topic.")]
CollectionId = Annotated[int | None, Option(metavar="ID", help="A collection, such as a language.")]
BroadId = Annotated[int | None, Option(metavar="ID", help="A broad topic, which has subtopics.")]
TermId = Annotated[int | None, Option(metavar="ID", help="A term.")]
Names = Annotated[list[str], Argument(metavar="FILE...", help="Names as `export files` prints them.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask.")]
Public = Annotated[bool, Option("--public", help="As for others: without restricted speech and names.")]
Everything = Annotated[bool, Option("--all", help="With restricted speech and names, for the curator alone.")]
Doubtful = Annotated[bool, Option("--doubtful", help="With the places of a term that may be other words.")]


def _seconds(text: str) -> float:
    """Seconds, or a time as the tables print it."""
    parts = str(text).split(":")
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(parts)))


Start = Annotated[float | None, Option(parser=_seconds, metavar="S", help="Seconds, or M:SS.")]
End = Annotated[float | None, Option(parser=_seconds, metavar="S", help="Seconds, or M:SS.")]


def confirm(question: str, refusal: str) -> None:
    """Ask on a terminal, and refuse elsewhere."""
    if not sys.stdin.isatty():
        raise UsageError(refusal)
    typer.confirm(question, abort=True, err=True)


def open_store(store: Path | None, config: Path | None, **flags: Any) -> Archive:
    from zrstream.index import Archive
    from zrstream.service.settings import load_settings

    settings = load_settings(config, store=store, **flags)
    return Archive(settings.store, **settings.archive_options)


def one_of(**options: object) -> None:
    if sum(value is not None for value in options.values()) != 1:
        raise UsageError("give one of " + ", ".join(f"--{name}" for name in options))
