"""Recurring words and topics in untranscribed speech. The Python API is in `zrstream.index`."""

import os

# Both libraries report their use over the network unless told not to before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
