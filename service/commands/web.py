"""Commands that show the archive in a browser."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zrstream.service.commands.options import (
    Config,
    Everything,
    StoreDir,
    open_store,
)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder, or an earlier report to replace.")],
    everything: Everything = False,
    partial: Annotated[bool, Option("--partial", help="Write it even if most of the audio cannot be read.")] = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Write a page on which the topics can be heard. It works offline."""
    from zrstream.service.settings import load_settings
    from zrstream.service.web.report import write_report

    with open_store(store, config) as archive:
        print(write_report(archive if everything else archive.public, folder, load_settings(config).workers, partial))


COMMANDS = (report,)
