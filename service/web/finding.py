"""Routes that find a word: typed, given as places in the archive, or spoken into a microphone."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct
from starlette.responses import Response

from zrstream.errors import AudioError, UsageError
from zrstream.index import Reader
from zrstream.service.web.browsing import with_sentences
from zrstream.service.web.routes import Place, Route, Text, Visit

if TYPE_CHECKING:
    from zrstream.index import Hit

MAX_HITS, MAX_PLACES = 200, 100
MAX_CLIP_BYTES = 5_000_000

Places = Annotated[list[Place], Meta(max_length=MAX_PLACES)]


class Search(Struct):
    """Nothing of it is stored."""

    text: Text = ""
    clip: Annotated[bytes, Meta(max_length=MAX_CLIP_BYTES)] = b""
    examples: Places = []
    rejections: Places = []
    limit: Annotated[int, Meta(ge=1, le=MAX_HITS)] = 20


def _hits(reader: Reader, asked: Search) -> "list[Hit]":
    if not asked.clip:
        return reader.search_text(asked.text, asked.limit, asked.examples, asked.rejections)
    with tempfile.NamedTemporaryFile(prefix="zrstream-") as file:
        file.write(asked.clip)
        file.flush()
        try:
            return reader.search(file.name, limit=asked.limit, examples=asked.examples, rejections=asked.rejections)
        except (AudioError, UsageError) as error:
            raise UsageError(str(error).replace(file.name, "the clip").partition(": choose a span")[0]) from error


def search(visit: Visit, asked: Search) -> object:
    reader = visit.reader
    return {
        "hits": with_sentences(reader, _hits(reader, asked)),
        "marks": reader.marks(asked.text) if asked.text else [],
    }


def concordance(visit: Visit, asked: Search) -> Response:
    from zrstream.service.export.concordance import write_concordance

    with (
        tempfile.TemporaryDirectory(prefix="zrstream-") as scratch,
        zipfile.ZipFile(data := io.BytesIO(), "w") as packed,
    ):
        write_concordance(visit.reader, _hits(visit.reader, asked), folder := Path(scratch, "concordance"))
        for path in sorted(folder.rglob("*")):
            packed.write(path, path.relative_to(scratch))
    return Response(
        data.getvalue(), 200, {"Content-Disposition": 'attachment; filename="concordance.zip"'}, "application/zip"
    )


ROUTES = (
    Route("POST", "/api/search", "listener", search, "searching"),
    Route("POST", "/api/concordance", "listener", concordance, "searching"),
)
