"""The installed command."""

import csv
import io
import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from typer.testing import CliRunner

from zrstream.index import Archive
from zrstream.service.cli import app

COMMAND = str(Path(sys.executable).with_name("zrstream"))


def run(*arguments, code=0, **options):
    command = [COMMAND, *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, timeout=120, **options
    )
    assert result.returncode == code, result.stderr
    assert "Traceback" not in result.stderr
    return result


def ask(command, store, *arguments):
    return json.loads(run(command, "--json", "--store", store, *arguments).stdout)


def table(kind, store):
    """The command runs in this process, as starting another takes far longer than most exports."""
    result = CliRunner().invoke(app, ["export", kind, "--store", str(store)], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def states(store):
    with Archive(store) as archive:
        return {name: state for name, state, *_ in archive.table("files")[1]}


def status(store):
    """Without a process, for asking again and again."""
    with Archive(store) as archive:
        return archive.status()


def until(condition, seconds=120):
    """The limit only keeps a broken run from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


@contextmanager
def watching(folder, store, *arguments, settings="", **options):
    """A daemon that reacts quickly; its log is `store`.log. It must end with 0 on SIGTERM, unless it was killed."""
    (config := store.with_suffix(".toml")).write_text(f"settle_s = 0.3\nrescan_s = 1\n{settings}")
    with open(store.with_suffix(".log"), "a") as log:
        command = [COMMAND, "watch", folder, "--store", store, "--config", config, *arguments]
        process = subprocess.Popen(list(map(str, command)), stderr=log, **options)
    try:
        until(lambda: (store / "data.mdb").exists() and status(store)["running"])
        yield process
        if process.poll() is None:
            process.terminate()
        assert process.wait(60) in (0, -9), store.with_suffix(".log").read_text()
        assert "Traceback" not in store.with_suffix(".log").read_text()
    finally:
        process.kill()
        process.wait()
