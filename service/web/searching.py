"""Routes that find a word: typed, given as places in the archive, or spoken into a microphone."""

import tempfile
from typing import Annotated, Any

from msgspec import Meta, Struct
from starlette.responses import Response

from zrstream.errors import AudioError, UsageError
from zrstream.index import Reader
from zrstream.service.export.concordance import concordance_zip
from zrstream.service.web.routes import Place, Route, Text, Visit
from zrstream.service.web.shown import with_sentences

MAX_HITS, MAX_PLACES = 200, 100
MAX_CLIP_BYTES = 5_000_000
MAX_CONCORDANCE_S = 600

Places = Annotated[list[Place], Meta(max_length=MAX_PLACES)]


class Search(Struct):
    """Nothing of it is stored."""

    text: Text = ""
    clip: Annotated[bytes, Meta(max_length=MAX_CLIP_BYTES)] = b""
    examples: Places = []
    rejections: Places = []
    limit: Annotated[int, Meta(ge=1, le=MAX_HITS)] = 20


class Scored(Place, kw_only=True):
    score: float


class Found(Struct):
    places: Annotated[list[Scored], Meta(min_length=1, max_length=MAX_HITS)]


def _hits(reader: Reader, asked: Search) -> list[Any]:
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


def concordance(visit: Visit, asked: Found) -> Response:
    if sum(place.end - place.start for place in asked.places) > MAX_CONCORDANCE_S:
        raise UsageError(f"the places of a concordance last at most {MAX_CONCORDANCE_S} s together")
    hits: list[Any] = asked.places  # they have all that a concordance reads of a hit
    headers = {"Content-Disposition": 'attachment; filename="concordance.zip"'}
    return Response(concordance_zip(visit.reader, hits), 200, headers, "application/zip")


ROUTES = (
    Route("POST", "/api/search", "listener", search, "searching"),
    Route("POST", "/api/concordance", "listener", concordance, "packing"),
)
