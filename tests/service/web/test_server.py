import os
import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from making import example, speech, wav
from running import COMMAND, run
from serving import serving
from using import put

from zrstream.index import Archive

UNIT = Path(__file__).parents[3] / "systemd" / "zrstream-serve.service"
TAPE = {"file": "tape01.opus", "start": 5, "end": 9000}


def test_ranges_of_a_recording_join_up_to_its_sound_for_many_listeners_at_once(server):
    def fetch(step):
        data = b""
        while (
            part := server.listener.get("audio", {"Range": f"bytes={len(data)}-{len(data) + step}"}, **TAPE)
        ).status == 206:
            assert part.headers["Content-Range"].startswith(f"bytes {len(data)}-{len(data) + len(part.body) - 1}/")
            data += part.body
        assert part.status == 416
        return np.frombuffer(data[44:], "<i2") / 32767

    with ThreadPoolExecutor() as pool:
        for samples in pool.map(fetch, [150_000, 150_000, 333_333, 10**9]):
            true = speech(1)[80_000:]
            assert (
                abs(len(samples) - len(true)) < 200
                and np.corrcoef(samples[:-200], true[: len(samples) - 200])[0, 1] > 0.99
            )
    assert (
        server.listener.get("audio", {"Range": "bytes=-10"}, **TAPE).body
        == server.listener.get("audio", **TAPE).body[-10:]
    )


def test_a_port_that_is_taken_is_named(server, village):
    assert (
        "give another" in run("serve", "--port", urlsplit(server.curator.link).port, "--store", village, code=2).stderr
    )


def test_a_split_and_a_move_hold_up_no_listener_and_are_undone(server):
    curator, listener = server.curator, server.listener

    def correct(**fields):
        return curator.post("correct", **{"seen": curator.get("versions").json["corrections"]} | fields)

    def topics():
        return sorted((each["label"], each["recordings"]) for each in listener.get("topics").json["topics"])

    before, overview = topics(), curator.get("overview").json
    first, stale = overview["topics"][0]["id"], overview["versions"]["corrections"]
    with ThreadPoolExecutor() as pool:
        splitting = pool.submit(correct, kind="split", id=first)
        assert listener.get("audio", **TAPE).status == 200
    assert len(split := topics()) == 5
    move = {"kind": "assign", "id": first, "file": overview["topics"][1]["files"][0]}
    assert correct(seen=stale, **move).status == 409
    made = [splitting.result().json["id"], correct(**move).json["id"]]
    assert topics() != split and curator.post("undo", id=made[0]).status == 400
    assert [correct(kind="undo", id=each).status for each in made[::-1]] == [200, 200] and topics() == before


def test_it_starts_on_an_empty_store_and_outlasts_a_restore_a_reindex_and_its_audio(inbox, tmp_path):
    Archive(store := tmp_path / "store", inbox).close()
    with serving(store) as server:
        curator, listener = server.curator, server.listener

        def listed():
            return [each["file"] for each in listener.get("recordings").json["entries"]]

        assert "0.0 minutes" in curator.get("overview").json["empty"] and listener.get("map").json == listed() == []
        assert "minutes" not in listener.get("overview").json["empty"]
        with Archive(store, inbox) as archive:
            put(archive, "tape01.opus", example(1).read_bytes())
            archive.backup(tmp_path / "backup")
            put(archive, "later.wav", wav(speech(2)[:80_000]))
        assert listed() == ["later.wav", "tape01.opus"]
        withdrawal = curator.post("close", kind="withdrawal", **TAPE | {"start": 10, "end": 20}, trial=False).json["id"]
        Archive.recover(store, tmp_path / "backup")
        assert listed() == ["tape01.opus"]
        with Archive(store, inbox) as archive:
            archive.reindex()
        assert listed() == ["later.wav", "tape01.opus"]
        samples = np.frombuffer(curator.get("audio", **TAPE).body[44:], "<i2")
        assert samples[:70_000].any() and not samples[80_000:240_000].any() and samples[250_000:].any()

        inbox.rename(tmp_path / "unmounted")
        assert b"not mounted" in curator.get("audio", **TAPE).body
        assert b"inbox" not in listener.post("concordance", places=[TAPE | {"end": 6, "score": 1}]).body
        assert curator.post("lift", id=withdrawal, trial=False).status == 200
        assert b"read again" in curator.get("audio", **TAPE).body


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    (unit := tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/opt/zrstream/venv/bin/zrstream", COMMAND))
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    subprocess.run(["systemd-analyze", "security", "--offline=yes", "--threshold=20", unit], check=True)


def test_the_units_command_says_when_it_is_ready_and_prints_no_link(empty, tmp_path):
    (config := tmp_path / "zrstream.toml").write_text(f'store = "{empty.path}"')
    command = re.search(r"ExecStart=\S+ (.*) \S+", UNIT.read_text())[1].split()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" + (name := f"zrstream-test-{os.getpid()}"))
        options = {"env": os.environ | {"NOTIFY_SOCKET": f"@{name}"}, "stdout": subprocess.PIPE}
        with subprocess.Popen([COMMAND, *command, config, "--port", "0"], **options) as process:
            try:
                assert manager.recv(100) == b"READY=1"
            finally:
                process.terminate()
            assert (process.stdout.read(), process.wait()) == (b"", 0)
