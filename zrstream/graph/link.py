"""Links between intervals. Each end holds its own half, and only as many halves as `MAX_LINKS`."""

import numpy as np
from numpy.typing import NDArray

from zrstream.groups import rank_in_group
from zrstream.span import Spans, end_of, pack, passage_of, start_of

Links = NDArray[np.void]

# `shift` keeps the raw match: its start and end less those of `interval`, then the same for `other`.
LINK = np.dtype([("interval", "<i8"), ("other", "<i8"), ("shift", "i1", 4), ("score", "<f2"), ("voice_gap", "<f2")])
MAX_LINKS = 32
MIN_STRENGTH = 0.6  # terms and topics read only stronger links
CROSS_VOICE_BONUS = 0.016
SAME_VOICE_DISCOUNT = 0.135  # a voice matches itself better than it matches others, whatever the word


def strength(scores: NDArray[np.floating], voice_gaps: NDArray[np.floating]) -> NDArray[np.float32]:
    """Scores made comparable between pairs of voices."""
    return scores.astype(np.float32) - SAME_VOICE_DISCOUNT * (1 - voice_gaps.astype(np.float32))


def strength_of(links: Links) -> NDArray[np.float32]:
    return strength(links["score"], links["voice_gap"])


def sureness(links: Links) -> NDArray[np.float32]:
    """The score that users see. Of two equal matches, the one across voices owes less to the voice."""
    return links["score"].astype(np.float32) + CROSS_VOICE_BONUS * links["voice_gap"]


def halves(regions: Spans, intervals: Spans, scores: NDArray[np.float32], voice_gaps: NDArray[np.float32]) -> Links:
    """Both halves of each link, from the regions (links × 2) of its match and their intervals."""
    shifts = np.stack([start_of(regions) - start_of(intervals), end_of(regions) - end_of(intervals)], axis=2)
    links = np.empty((len(regions), 2), LINK)
    links["interval"], links["other"] = intervals, intervals[:, ::-1]
    links["shift"] = np.concatenate([shifts, shifts[:, ::-1]], axis=2)
    links["score"], links["voice_gap"] = scores[:, None], voice_gaps[:, None]
    return links.ravel()


def regions_of(links: Links) -> tuple[Spans, Spans]:
    """The matched regions at the near and the far end."""

    def shifted(spans: Spans, shift: NDArray[np.int8]) -> Spans:
        return pack(passage_of(spans), start_of(spans) + shift[:, 0], end_of(spans) + shift[:, 1])

    return shifted(links["interval"], links["shift"][:, :2]), shifted(links["other"], links["shift"][:, 2:])


def strongest(links: Links) -> Links:
    """Each interval's strongest links, one to each other interval, in order of interval."""
    merit = strength_of(links)
    order = np.lexsort((-merit, links["other"], links["interval"]))
    near, far = links["interval"][order], links["other"][order]
    order = order[np.append(True, (np.diff(near) != 0) | (np.diff(far) != 0))[: len(order)]]
    return links[order[rank_in_group(links["interval"][order], merit[order]) < MAX_LINKS]]


def once_each(links: Links) -> Links:
    """One half of each link."""
    low, high = np.minimum(links["interval"], links["other"]), np.maximum(links["interval"], links["other"])
    order = np.lexsort((high, low))
    return links[order[np.append(True, (np.diff(low[order]) != 0) | (np.diff(high[order]) != 0))[: len(order)]]]
