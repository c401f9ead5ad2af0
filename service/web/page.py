"""The one page that both `serve` and `report` give, put together from the files in `page/`."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files

from zrstream.service.web.shown import as_json

# They share one scope, since a browser loads no modules from a disk. The last starts the page.
SCRIPTS = """elements asking overview dock player places editing topics topic word dotplot recordings recording
    waveform transcript related search microphone map archive pulse router"""
STYLES = "base topics places recordings map"


@cache
def _parts() -> dict[str, str]:
    def joined(names: str, suffix: str) -> str:
        return "\n".join((files(__package__) / "page" / (name + suffix)).read_text("utf-8") for name in names.split())

    return {"html": joined("index", ".html"), "css": joined(STYLES, ".css"), "js": joined(SCRIPTS, ".js")}


@cache
def policy(live: bool) -> str:
    """Only the page's own script and style may run, and it may reach nothing but its own server or folder."""
    script, style = (base64.b64encode(hashlib.sha256(_parts()[k].encode()).digest()).decode() for k in ("js", "css"))
    sources = "connect-src 'self'; media-src 'self' blob:" if live else "media-src 'self' file:"
    return (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; {sources}; "
        f"script-src 'sha256-{script}'; style-src 'sha256-{style}'"
    )


def page_html(report: object = None) -> bytes:
    """With a report's data inside, or with none, to ask a server. No "<" is left in the data to end its element."""
    parts = _parts() | {"data": as_json(report).replace("<", "\\u003c"), "policy": policy(report is None)}
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], parts["html"]).encode()
