"""The state of the whole archive, for its curator."""

import shutil
import time
from itertools import islice
from pathlib import Path
from typing import Any

from zrstream.index.decisions import sidecars
from zrstream.index.query.audience import Audience
from zrstream.index.query.decided import unplaced
from zrstream.index.query.queries import why_waiting
from zrstream.index.query.spellers import Spellers
from zrstream.index.refresh import orthography
from zrstream.index.store.database import Store
from zrstream.index.store.locks import has_writer, writer_notes
from zrstream.index.store.records import STATES, printable
from zrstream.index.store.transaction import Transaction
from zrstream.timebase import FRAME_RATE


def status(store: Store, path: Path) -> dict[str, Any]:
    with store.read() as txn:
        header, snapshot, waiting = txn.header, txn.snapshot, why_waiting(txn)
        topics, homeless = sum(bool(topic.recordings) for topic in Audience(txn).outlines()), unplaced(txn)
        written = _transcripts(txn)
    running, backlog = has_writer(path), header.states.get("queued", 0)
    return {
        "store": printable(str(path)),
        "folder": printable(header.folder),
        "model": header.model,
        "running": running,
        "paused": writer_notes(path).get("paused", "") if running else "",
        "files": {state: header.states.get(state, 0) for state in STATES},
        "hours": round(max(header.seconds, 0) / 3600, 3),
        "speech_hours": round(header.speech_frames / FRAME_RATE / 3600, 3),
        "waiting": waiting,
        "backlog": backlog,
        "backlog_bytes": header.queued_bytes,
        "times_real_time": round(header.times_real_time, 1),
        "eta_s": round(header.queued_bytes / header.bytes_per_second)
        if header.bytes_per_second and not waiting
        else None,
        "topics": topics,
        "topics_wanted": header.topics,
        "unplaced": [{"id": each.id, "kind": each.kind, "text": each.text} for each in homeless],
        **written,
        "refreshed": snapshot.time if snapshot else None,
        "topics_age_s": round(time.time() - snapshot.time) if snapshot else None,
        "topics_stale": (snapshot.revision if snapshot else 0) != header.revision,
        "disk_bytes": sum(file.stat().st_size for file in path.glob("[!.]*")),
        "disk_free_bytes": shutil.disk_usage(path).free,
    }


def _transcripts(txn: Transaction) -> dict[str, Any]:
    beside, lessons = sidecars.present(txn), (spellers := Spellers(Audience(txn))).orthography.lessons
    failed = [each for each in beside if each.problem and each.tried == each.signature]
    return {
        "collections": sum(map(bool, spellers.collections.ids)),
        "transcripts": {
            "taken": len(txn.transcripts.keys()),
            "seen": len(beside),
            "unread": sum(each.tried != each.signature for each in beside),
            "failed": [{"file": printable(each.name), "reason": each.problem} for each in failed],
        },
        "spelling": [
            {"collection": number or None, "minutes": round(lesson.seconds / 60, 1), "problem": lesson.problem}
            for number, lesson in lessons.items()
        ],
        "spelling_stale": orthography.is_due(txn),
    }


def failures(store: Store, limit: int) -> list[tuple[str, str]]:
    """Some of the failed files, and why."""
    with store.read() as txn:
        return sorted((printable(name), txn.files[name].reason) for name in islice(txn.failures.values(), limit))
