"""The status as a Prometheus text file, for node_exporter's textfile collector."""

import time
from typing import Any


def prometheus(status: dict[str, Any]) -> str:
    gauges = {
        "backlog_files": ("Files waiting to be read.", status["backlog"]),
        "failed_files": ("Files that could not be read.", status["files"]["failed"]),
        "audio_hours": ("Hours of indexed audio.", status["hours"]),
        "speech_hours": ("Hours of speech in that audio.", status["speech_hours"]),
        "topics": ("Published topics.", status["topics"]),
        "last_refresh_timestamp_seconds": ("When the topics were computed.", status["refreshed"] or 0),
        "paused": ("1 while a full disk stops ingest.", int(bool(status["paused"]))),
        "store_bytes": ("Size of the store.", status["disk_bytes"]),
        "disk_free_bytes": ("Room left on the store's disk.", status["disk_free_bytes"]),
        "heartbeat_timestamp_seconds": ("When this file was written.", round(time.time())),
    }
    lines = ["# HELP zrstream_files Files by state.", "# TYPE zrstream_files gauge"]
    lines += [f'zrstream_files{{state="{state}"}} {count}' for state, count in status["files"].items()]
    for name, (meaning, value) in gauges.items():
        lines += [f"# HELP zrstream_{name} {meaning}", f"# TYPE zrstream_{name} gauge", f"zrstream_{name} {value}"]
    return "\n".join(lines) + "\n"
