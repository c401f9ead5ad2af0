"""`zrstream index`: the daemon's work, once and in order."""

import logging
import signal
from collections.abc import Callable
from contextlib import closing

from zrstream.index import Archive
from zrstream.service.daemon.intake import Intake, describe
from zrstream.service.daemon.learner import due, learn_beside
from zrstream.service.daemon.loop import Loop
from zrstream.service.settings import Settings

log = logging.getLogger(__name__)

Report = Callable[[str, int, int, float], object]


def take_in(archive: Archive, settings: Settings, report: Report) -> tuple[Loop, int]:
    """Read all that is new. `report` hears of each file. Returns the loop, and how many files the folder has."""
    loop, done = Loop(archive, settings), 0
    with closing(Intake(archive, settings, True, loop.progress, loop.wake)) as intake:
        found = intake.scan()
        while not intake.is_drained():
            intake.dispatch()
            if committed := intake.commit_next():
                loop.pace.count(committed[1], not len(intake))
                report(describe(*committed), done := done + 1, done + len(intake), loop.pace.eta_s())
                loop.progress()
            elif intake.rescan_wanted:
                found = intake.scan()
            else:
                loop.wait(0.1)
        loop.writer.checkpoint()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)
    return loop, found


def index(archive: Archive, settings: Settings, report: Report) -> bool:
    """Take in what is new, and refresh. False if some files failed or all have gone."""
    loop, found = take_in(archive, settings, report)
    if archive.is_stale(settings.topic_model):
        archive.refresh(topic_model=settings.topic_model)
    if names := due(archive, again=True) if settings.learn else []:
        for level, line in learn_beside(archive, names, settings.tiers):
            log.log(level, "%s", line)
    archive.spell()
    loop.write_metrics()
    files = archive.status()["files"]
    if vanished := not found and files["missing"]:
        log.error("%s holds none of the store's files: is it mounted? Nothing was erased", archive.folder)
    if files["failed"]:
        log.error("%d file(s) failed; `zrstream status` says why", files["failed"])
    return not (files["failed"] or vanished)
