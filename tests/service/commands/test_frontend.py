import os
import shutil

import pytest
import running
from making import EXAMPLES, drop, mp3, speech
from running import ask, run, states, table, until, watching

from zrstream.errors import UsageError
from zrstream.index import Archive


@pytest.fixture
def offline(tmp_path):
    return os.environ | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}


def test_with_no_download_files_wait_for_enough_speech_and_are_then_matched(inbox, tmp_path, offline):
    drop(inbox, 1, 2, 3)
    (inbox / "tape01copy.mp3").write_bytes(mp3(speech(1)))
    index = "index", inbox, "--store", (store := tmp_path / "store")
    assert "fetch-model" in (advice := run(*index, env=offline, code=6).stderr) and "sou" not in advice
    run(*index, "--frontend", "sou", env=offline)
    assert sorted(states(store).values()) == ["duplicate", "queued", "queued", "queued"]
    assert "enough speech" in ask("status", store)["waiting"] and not table("links", store)
    assert "enough speech" in run("status", "--store", store).stdout
    assert "enough speech" in run("search", "tape01.opus", "--end", 2, "--store", store, code=2).stderr
    run("forget", "tape03.opus", "--yes", "--store", store)
    run("check", "--store", store)

    drop(inbox, *range(4, 13))
    (inbox / "tape04copy.mp3").write_bytes(mp3(speech(4)))
    (inbox / "tape12copy.mp3").write_bytes(mp3(speech(12)))
    run(*index, env=offline)  # the store remembers its front end
    status = ask("status", store)
    assert (status["model"], status["waiting"], status["backlog"]) == ("sou/1", "", 0) and status["topics"]
    assert (status["files"]["indexed"], status["files"]["duplicate"], status["files"]["forgotten"]) == (11, 3, 1)
    assert {"tape01.opus", "tape02.opus"} <= {
        link["file_a"] for link in table("links", store) if link["file_b"] > "tape10"
    }
    run("check", "--store", store)
    assert "acoustic model" in run(*index, "--frontend", "whisper", code=5).stderr

    best = max(table("links", store), key=lambda link: float(link["score"]))
    (clip := tmp_path / "outside.mp3").write_bytes(mp3(speech(int(best["file_a"][4:6]))))
    span = "--start", best["start_a"], "--end", best["end_a"]
    assert best["file_b"] in run("search", clip, *span, "--limit", 4, "--store", store, env=offline).stdout
    assert not list(tmp_path.glob("hub/**/*.safetensors"))


def test_a_daemon_learns_its_units_when_enough_has_come(inbox, tmp_path, offline):
    drop(inbox, 1)
    with watching(inbox, store := tmp_path / "store", settings='frontend = "sou"', env=offline):
        until(lambda: running.status(store)["waiting"])
        drop(inbox, *range(2, 11))
        until(lambda: (status := running.status(store))["files"]["indexed"] == 10 and status["topics"])


def test_a_store_of_the_default_model_refuses_the_other(indexed, tmp_path):
    shutil.copytree(indexed, tmp_path / "store")
    assert "whisper-tiny" in run("index", EXAMPLES, "--frontend", "sou", "--store", tmp_path / "store", code=5).stderr
    with pytest.raises(UsageError):
        Archive(tmp_path / "store", frontend="mfcc")
