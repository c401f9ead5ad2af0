"""Commands that show the archive in a browser."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zrstream.errors import UsageError
from zrstream.service.commands.options import Config, Everything, ModelDir, StoreDir, open_store

log = logging.getLogger(__name__)

HOST, PORT = "127.0.0.1", 8765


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


def serve(
    host: Annotated[
        str, Option(metavar="H", help="The address to listen on. Only this machine can reach the default.")
    ] = HOST,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")] = PORT,
    name: Annotated[
        list[str] | None, Option(metavar="HOST", help="A name by which browsers reach it, as through a proxy.")
    ] = None,
    no_links: Annotated[bool, Option("--no-links", help="Print no links: only those of `invite` work.")] = False,
    model: ModelDir = None,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Listen, search and correct in a browser. It prints the private links to open."""
    from zrstream.index import Resident
    from zrstream.service.settings import load_settings
    from zrstream.service.web import server

    settings = load_settings(config, store=store, model=model)
    with Resident(settings.store, **settings.archive_options) as archive:
        server.serve(archive, host, port, name or [], None if no_links else lambda line: print(line, flush=True))


def invite(
    name: Annotated[str | None, Argument(metavar="NAME", help="Whom the link is for: a person or a group.")] = None,
    curator: Annotated[bool, Option("--curator", help="They may change things, and hear what is restricted.")] = False,
    address: Annotated[str, Option(metavar="URL", help="Where they reach the server.")] = f"http://{HOST}:{PORT}",
    revoke: Annotated[bool, Option("--revoke", help="End their link, at once.")] = False,
    listing: Annotated[bool, Option("--list", help="Who has a link.")] = False,
    store: StoreDir = None,
    config: Config = None,
) -> None:
    """Make a lasting private link to the live page, or revoke one."""
    from datetime import date

    from zrstream.service.commands.display import print_table
    from zrstream.service.web.invitations import Invitations, link

    if listing == (name is not None) or (listing and revoke):
        raise UsageError("give a name, or --list")
    if not address.startswith(("http://", "https://")):
        raise UsageError("the address starts with http:// or https://")
    with open_store(store, config) as archive:
        invitations = Invitations(archive.path)
    if name is None:
        rows = [(each.name, each.role, date.fromtimestamp(each.time)) for each in invitations.stored().values()]
        print_table(["Name", "Role", "Made"], rows)
    elif revoke:
        invitations.revoke(name)
        log.info("revoked")
    else:
        print(link(address, invitations.add(name, "curator" if curator else "listener")))
        log.info("whoever has this link can use it, and it cannot be shown again")


COMMANDS = (serve, invite, report)
