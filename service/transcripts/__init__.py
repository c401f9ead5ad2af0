"""Transcripts as linguists make them, read into sentences. Nothing here knows of the archive."""

from zrstream.service.transcripts.reading import SUFFIXES, is_transcript, read_transcript
from zrstream.service.transcripts.transcript import Line, Transcript

__all__ = ["SUFFIXES", "Line", "Transcript", "is_transcript", "read_transcript"]
