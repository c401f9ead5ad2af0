"""The audio of clips, and the dotplot of two that are linked."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from zrstream.arrays import Floats, Ints, Samples
from zrstream.errors import AudioError, UsageError
from zrstream.extent import merged, without
from zrstream.graph.link import regions_of
from zrstream.index.ingest.file_states import recordings_of, signature_of
from zrstream.index.query.audience import Asking, Audience
from zrstream.index.query.names import Names
from zrstream.index.query.queries import Clip
from zrstream.index.store.link_graph import links_of
from zrstream.index.store.records import Recording, Signature, printable
from zrstream.index.store.speech import rows_in
from zrstream.index.store.transaction import Transaction
from zrstream.span import run_of, spans_touch
from zrstream.timebase import FRAME_RATE

WHOLE_COPY_S = 0.25  # a copy whose length is this close to the original's has the same times
PLOT_MARGIN_FRAMES = 10


@dataclass(frozen=True)
class Heard:
    key: str  # the same for the same stretch of the same sound, and for nothing else
    samples: Samples | None  # with a little context; None if no file can be read for it now


class Source(NamedTuple):
    """A file that holds a recording."""

    path: Path
    channel: str
    length_s: float | None  # if its index can be trusted


def relink_advice(folder: Path | str) -> str:
    return (
        f"Is {printable(str(folder))} mounted? If the recordings have moved or were copied here, "
        "relink them with `zrstream index FOLDER`, which decodes nothing again"
    )


def whole_copies(txn: Transaction, recording: Recording) -> list[Recording]:
    """Itself, and the copies in which its times hold."""
    copies = (txn.recordings[each] for each in recording.copies)
    whole = (copy for copy in copies if abs(copy.seconds - recording.seconds) < WHOLE_COPY_S)
    return [recording, *(copy for copy in whole if abs(copy.offset or 0) < WHOLE_COPY_S * FRAME_RATE)]


def sources_for(audience: Audience, recording: Recording) -> list[Source]:
    """Where it can be heard, best first. A copy of which more is closed may hold what was cut from it, and is none."""
    txn, found, slack = audience.txn, [], round(WHOLE_COPY_S * FRAME_RATE)
    closed = merged([(start - slack, end + slack) for start, end in audience.closed(recording)])
    for member in (each for each in whole_copies(txn, recording) if not without(audience.closed(each), closed)):
        content = txn.contents[member.content]
        for file in (txn.files[name] for name in content.names):
            path = Path(txn.header.folder, file.name)
            if not (file.queued or file.error or file.withdrawn) and _unchanged(path, file.signature):
                found.append(Source(path, member.channel, None if content.note else content.seconds))
    return found


def _unchanged(path: Path, signature: Signature) -> bool:
    try:
        return signature_of(path.stat())[:2] == signature[:2]
    except OSError:
        return False


def _recording(audience: Audience, names: Names, clip: Clip) -> Recording | None:
    """None unless the audience may hear the clip."""
    with suppress(UsageError):
        for each in recordings_of(audience.txn, names.find(clip.file).digest):
            if each.channel == clip.channel and audience.allows(
                each, round(clip.start * FRAME_RATE), round(clip.end * FRAME_RATE)
            ):
                return each
    return None


def listen(asking: Asking, clips: Iterable[Clip], threads: int) -> dict[Clip, Heard]:
    """Each clip that may be heard, from its file or a copy."""
    from zrstream.audio.clip import polish, read_spans, with_context

    wanted: dict[str, list[Clip]] = defaultdict(list)
    with asking() as audience:
        names = Names(audience)
        for clip in dict.fromkeys(clips):
            if recording := _recording(audience, names, clip):
                wanted[recording.id].append(clip)
        sources = {each: sources_for(audience, audience.txn.recordings[each]) for each in wanted}

    def read(sound: str) -> list[Samples | None]:
        spans = [with_context(clip.start, clip.end) for clip in wanted[sound]]
        for path, channel, length_s in sources[sound]:
            with suppress(AudioError, OSError):
                return [polish(part) if len(part) else None for part in read_spans(path, spans, length_s, channel)]
        return [None] * len(spans)

    with ThreadPoolExecutor(threads) as pool:
        return {
            clip: Heard(hashlib.sha256(f"{sound} {clip.start} {clip.end}".encode()).hexdigest()[:24], samples)
            for sound, found in zip(wanted, pool.map(read, wanted), strict=True)
            for clip, samples in zip(wanted[sound], found, strict=True)
        }


def compare(audience: Audience, clip: Clip, other: Clip) -> tuple[Floats, Ints] | None:
    """The dotplot of `other` (rows) against the clip and its surroundings (columns), and the column of each row.

    None unless a link joins the two.
    """
    txn, places, names = audience.txn, [], Names(audience)
    for each, margin in ((other, 0), (clip, 0), (clip, PLOT_MARGIN_FRAMES)):
        extent = round(each.start * FRAME_RATE) - margin, round(each.end * FRAME_RATE) + margin
        recording = _recording(audience, names, each)
        if recording is None or not (found := list(rows_in(txn, recording, extent))):
            return None
        places.append(max(found, key=lambda place: place[2] - place[1]))
    down, across, widened = places
    if not (_holds_link(txn, down, across) or _holds_link(txn, across, down)):
        return None
    from zrstream.matching.dotplot import dotplot
    from zrstream.matching.dtw import align

    similarity, path = align(plot := dotplot(*(txn.speech[at][start:end] for at, start, end in (down, widened))))
    return (plot, path) if similarity > 0 else None


def _holds_link(txn: Transaction, near: tuple[int, int, int], far: tuple[int, int, int]) -> bool:
    """Whether a link of one passage's rows reaches the middle of the other's."""
    regions = regions_of(links_of(txn, near[0], near[0] + 1))
    middles = (run_of(at, (start + end) // 2, (start + end) // 2 + 1) for at, start, end in (near, far))
    here, there = (spans_touch(region, [middle]) for region, middle in zip(regions, middles, strict=True))
    return bool((here & there).any())
