from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
from making import speech
from running import run
from serving import serving

from zrstream.index import Archive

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


def test_corrections_withdrawals_and_a_restore_while_it_runs(store, inbox, tmp_path):
    with Archive(store) as archive:
        archive.backup(tmp_path / "backup")
    with serving(store) as server:
        curator, listener = server.curator, server.listener
        overview = curator.get("overview").json
        first, seen = overview["topics"][0], overview["versions"]["corrections"]
        with ThreadPoolExecutor() as pool:
            split = pool.submit(curator.post, "correct", kind="split", id=first["id"], seen=seen)
            assert listener.get("audio", **TAPE).status == 200 and split.result().status == 200
        assert len(listener.get("topics").json["topics"]) == 5
        move = {"kind": "assign", "id": first["id"], "file": "tape02.opus"}
        assert curator.post("correct", seen=seen, **move).status == 409
        assert curator.post("correct", seen=curator.get("versions").json["corrections"], **move).status == 200

        assert curator.post("close", kind="withdrawal", file="tape01.opus", start=10, end=20, trial=False).json["id"]
        Archive.recover(store, tmp_path / "backup")
        assert len(listener.get("topics").json["topics"]) == 4
        samples = np.frombuffer(curator.get("audio", **TAPE).body[44:], "<i2")
        assert samples[:70_000].any() and not samples[80_000:240_000].any() and samples[250_000:].any()

        (inbox / "tape01.opus").unlink()
        assert b"not mounted" in curator.get("audio", **TAPE).body
        assert b"inbox" not in listener.post("concordance", places=[TAPE | {"end": 6, "score": 1}]).body
