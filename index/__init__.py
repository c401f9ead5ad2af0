"""The archive on disk, and the Python API to it: all that the service layer may import from here."""

from typing import TYPE_CHECKING

from zrstream.index.archive import MAX_TOPICS, TOPIC_MODELS, Archive
from zrstream.index.decisions.consent import Reach
from zrstream.index.decisions.labels import label_key
from zrstream.index.decisions.transcripts import Receipt, RivalError
from zrstream.index.ingest.model import FRONTENDS, ModelSource, fetch_model
from zrstream.index.ingest.reading import Reading, analyse, load
from zrstream.index.ingest.scan import is_skipped
from zrstream.index.query.hearing import relink_advice
from zrstream.index.query.listings import TABLES
from zrstream.index.query.long_tables import Block
from zrstream.index.query.marks import Mark
from zrstream.index.query.overview import Growth
from zrstream.index.query.playback import Deck
from zrstream.index.query.queries import Clip, Term, Topic, fields_of
from zrstream.index.query.sentences import Sentence
from zrstream.index.query.spellings import GUESS, Keyword, as_guess
from zrstream.index.query.tiers import Annotation, Tier
from zrstream.index.reader import Reader
from zrstream.index.resident import Resident
from zrstream.index.store.disk import exists, replacing
from zrstream.index.store.records import LABEL_KINDS, ConsentKind, File, GroupKind, LabelKind, Signature, printable
from zrstream.index.writer import Writer

if TYPE_CHECKING:  # slow to import
    from zrstream.index.query.finding import Spot as Spot

__all__ = [
    "FRONTENDS",
    "GUESS",
    "LABEL_KINDS",
    "MAX_TOPICS",
    "TABLES",
    "TOPIC_MODELS",
    "Annotation",
    "Archive",
    "Block",
    "Clip",
    "ConsentKind",
    "Deck",
    "File",
    "GroupKind",
    "Growth",
    "Keyword",
    "LabelKind",
    "Mark",
    "ModelSource",
    "Reach",
    "Reader",
    "Reading",
    "Receipt",
    "Resident",
    "RivalError",
    "Sentence",
    "Signature",
    "Term",
    "Tier",
    "Topic",
    "Writer",
    "analyse",
    "as_guess",
    "exists",
    "fetch_model",
    "fields_of",
    "is_skipped",
    "label_key",
    "load",
    "printable",
    "relink_advice",
    "replacing",
]
