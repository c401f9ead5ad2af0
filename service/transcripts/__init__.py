"""Transcripts as linguists make them, read into sentences."""

from zrstream.service.transcripts.reading import is_transcript, read_transcript
from zrstream.service.transcripts.transcript import Line, Transcript

__all__ = ["Line", "Transcript", "is_transcript", "read_transcript"]
