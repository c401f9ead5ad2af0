"""The status as a Prometheus text file, for node_exporter's textfile collector."""

import time
from typing import Any

from prometheus_client import CollectorRegistry, Gauge, generate_latest


def prometheus(status: dict[str, Any]) -> bytes:
    gauges = {
        "backlog_files": ("Files waiting to be read.", status["backlog"]),
        "failed_files": ("Files that could not be read.", status["files"]["failed"]),
        "audio_hours": ("Hours of indexed audio.", status["hours"]),
        "speech_hours": ("Hours of speech in that audio.", status["speech_hours"]),
        "topics": ("Published topics.", status["topics"]),
        "last_refresh_timestamp_seconds": ("When the topics were computed.", status["refreshed"] or 0),
        "paused": ("1 while a full disk or a failing worker stops ingest.", int(bool(status["paused"]))),
        "store_bytes": ("Size of the store.", status["disk_bytes"]),
        "disk_free_bytes": ("Room left on the store's disk.", status["disk_free_bytes"]),
        "heartbeat_timestamp_seconds": ("When this file was written.", round(time.time())),
    }
    registry = CollectorRegistry()
    files = Gauge("zrstream_files", "Files by state.", ["state"], registry=registry)
    for state, count in status["files"].items():
        files.labels(state).set(count)
    for name, (meaning, value) in gauges.items():
        Gauge(f"zrstream_{name}", meaning, registry=registry).set(value)
    return generate_latest(registry)
