"""Recurring words and topics in untranscribed speech. The Python API is in `zrstream.index`."""
