"""What matching does differently for each front end."""

from dataclasses import dataclass

from zrstream.encoder.identity import frontend_of
from zrstream.index.query.queries import MIN_SPEECH_S
from zrstream.index.store.transaction import Transaction
from zrstream.matching.posteriorgram import Centroids, Units
from zrstream.timebase import FRAME_RATE


@dataclass(frozen=True)
class Frontend:
    units: type[Units]
    stages_s: tuple[int, ...]  # units are learned as the speech passes each
    sound_stage: int  # links made before this stage are made again at the next
    voice_allowance: float  # added to the score of a match between plainly different voices

    def stage(self, frames: int) -> int:
        return sum(frames > seconds * FRAME_RATE for seconds in self.stages_s)


def frontend(txn: Transaction) -> Frontend:
    if frontend_of(txn.header.model) == "sou":
        from zrstream.matching.sou import SelfOrganised  # its imports would slow every search

        return Frontend(SelfOrganised, (MIN_SPEECH_S, 900, 3600), 3, 0.06)
    return Frontend(Centroids, (0, 30, 300, 3600), 3, 0.0)


def units_of(txn: Transaction) -> Units:
    return frontend(txn).units.unpack(txn.arrays["units"])
