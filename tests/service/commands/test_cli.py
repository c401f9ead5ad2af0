import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import constants
from making import EXAMPLES, RATE, drop, example, media, speech, wav
from running import COMMAND, ask, run, states, table

from zrstream.index.ingest.model import ModelSource

COLUMNS = {
    "files": "file,state,seconds,reason",
    "links": "file_a,start_a,end_a,file_b,start_b,end_b,score",
    "terms": "term,file,start,end",
    "documents": "file,topic,weight",
    "passages": "file,start,end,topic,weight",
    "summaries": "topic,rank,file,start,end",
}


def test_the_examples_give_their_four_subjects(indexed, subjects):
    topics = ask("query", indexed)["topics"]
    assert sorted(sorted({subjects[name] for name in topic["files"]}) for topic in topics) == [
        [s] for s in sorted(set(subjects.values()))
    ]
    shown, first = run("query", "--store", indexed).stdout, topics[0]
    assert first["files"][0] in shown and f"{first['share']:.0%}" in shown
    assert first["clips"][9]["file"] in run("query", "--topic", first["id"], "--store", indexed).stdout
    assert first["clips"][0]["file"] in run("query", "--term", first["clips"][0]["term"], "--store", indexed).stdout
    assert ask("query", indexed, "--file", first["files"][0])["timeline"][0]["topic"] == first["id"]
    assert "24 indexed" in run("status", "--store", indexed).stdout


def test_a_second_run_does_no_work(indexed):
    before = (indexed / "data.mdb").stat().st_mtime_ns
    result = run("index", EXAMPLES, "--store", indexed)
    assert result.stderr == "" and "Clips to hear" in result.stdout
    assert (indexed / "data.mdb").stat().st_mtime_ns == before


def test_an_archive_too_small_for_topics_says_what_is_missing(inbox, tmp_path):
    store = tmp_path / "store"
    run("index", inbox, "--store", store)
    for kind, columns in COLUMNS.items():
        (line,) = run("export", kind, "--store", store).stdout.splitlines()
        assert line.startswith(columns)
    drop(inbox, 1)
    result = run("index", inbox, "--store", store)
    assert "ETA" in result.stderr and "Too little audio" in result.stdout and "add 3." in result.stdout
    assert ask("query", store) == {"topics": []}


def test_odd_files_get_a_state_and_a_reason_and_the_rest_go_on(inbox, tmp_path):
    store = inbox / "store"
    contents = {
        "empty.wav": b"",
        "text.wav": b"words",
        "quiet.wav": wav(np.zeros(RATE)),
        "film.mp4": media(None, "mp4", None, video=True),
    }
    skipped = ["._a.wav", "a.wav.part", "a.eaf", "a.MD5", "@eaDir/a.wav", "__MACOSX/a.wav", ".hidden/a.wav"]
    for name, data in (
        contents | dict.fromkeys(skipped, b"junk") | {os.fsdecode(b"z\xe9"): example(1).read_bytes()}
    ).items():
        (inbox / name).parent.mkdir(exist_ok=True)
        (inbox / name).write_bytes(data)
    os.mkfifo(inbox / "pipe.wav")
    (inbox / "loop").symlink_to(inbox)
    (inbox / "outside.opus").symlink_to(example(2))
    before = sorted(inbox.rglob("*"))
    run("index", inbox, "--store", store, code=3)
    rows = table("files", store)
    assert {row["file"]: row["state"] for row in rows} == dict.fromkeys(
        ["empty.wav", "outside.opus", "text.wav"], "failed"
    ) | dict.fromkeys(["film.mp4", "quiet.wav"], "no_speech") | {"z\\xe9": "indexed"}
    assert all(row["reason"] for row in rows[:-1])
    assert "the file is empty" in run("status", "--store", store).stdout
    assert "follow_links" in run("status", "outside.opus", "--store", store).stdout
    assert [path for path in sorted(inbox.rglob("*")) if not path.is_relative_to(store)] == before

    shutil.copy(example(3), inbox / "text.wav")
    (inbox / "empty.wav").unlink()
    (tmp_path / "links.toml").write_text("follow_links = true")
    run("index", inbox, "--store", store, "--config", tmp_path / "links.toml")
    assert states(store)["text.wav"] == states(store)["outside.opus"] == "indexed"


def test_a_dropped_mount_erases_nothing(store, inbox, tmp_path):
    before = table("documents", store)
    inbox.rename(tmp_path / "away")
    run("index", inbox, "--store", store, code=3)
    inbox.mkdir()
    assert "mounted" in run("index", inbox, "--store", store, code=3).stderr
    assert set(states(store).values()) == {"missing"} and table("documents", store) == before
    (tmp_path / "away").rename(inbox)
    assert run("index", inbox, "--store", store).stderr == ""
    assert set(states(store).values()) == {"indexed"}


def test_a_fetched_model_needs_no_hub_and_its_absence_is_explained(inbox, tmp_path):
    drop(inbox, 1)
    offline = os.environ | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    arguments = "index", inbox, "--store", tmp_path / "store"
    assert "--model DIR" in run(*arguments, env=offline, code=6).stderr
    run("fetch-model", model := tmp_path / "model", "--config", os.environ["ZRSTREAM_CONFIG"])
    (model / "model.safetensors").write_bytes(b"junk")
    assert "cannot read the model" in run(*arguments, "--model", model, env=offline, code=6).stderr
    shutil.copy(ModelSource().weights(), model)
    run(*arguments, "--model", model, env=offline)
    assert states(tmp_path / "store") == {"tape01.opus": "indexed"}


@pytest.mark.parametrize(
    "arguments",
    [
        ("query", "--topic", 99),
        ("query", "--term", 10**30),
        ("query", "--topic", 1, "--term", 1),
        ("export", "nothing"),
        ("export", "elan"),
        ("label", "--topic", 1),
        ("search", "tape01.opus", "--start", "nan"),
        ("index", EXAMPLES, "--topics", 0),
    ],
)
def test_a_bad_argument_exits_with_2(indexed, arguments):
    assert run(*arguments, "--store", indexed, code=2).stderr.startswith("zrstream: ")


def test_a_closed_pipe_is_no_error(indexed):
    result = subprocess.run(f"'{COMMAND}' export links --store '{indexed}' | head -1", shell=True, capture_output=True)
    assert (result.stdout, result.stderr) == (COLUMNS["links"].encode() + b"\n", b"")


def test_the_libraries_telemetry_is_off(inbox, tmp_path):
    drop(inbox, 1)
    (home := tmp_path / "home").mkdir()
    run(
        "index",
        inbox,
        "--store",
        tmp_path / "store",
        "--model",
        ModelSource().weights().parent,
        env={"HOME": str(home), "NUMBA_CACHE_DIR": os.environ["NUMBA_CACHE_DIR"]},
    )
    assert not [path for path in home.rglob("*") if "onnxruntime" in path.name]  # it would keep a device id there


def test_the_documented_python_example_runs(tmp_path):
    code = (EXAMPLES.parent / "docs" / "api.md").read_text("utf-8").split("```python")[1].split("```")[0]
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    lines = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True
    ).stdout.splitlines()
    assert len(lines) == 5 and lines[-1].startswith(b"Hit(file='tape")


def test_query_imports_nothing_slow(indexed):
    command = [sys.executable, "-X", "importtime", COMMAND, "query", "--store", indexed]
    modules = {line.split()[-1] for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()}
    assert "lmdb" in modules and not modules & {"numba", "faiss", "onnxruntime", "scipy", "av", "sklearn"}


def test_numpy_is_not_loaded_before_its_threads_are_limited():
    code = "import sys, zrstream.service.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0


def test_no_file_is_left_queued_by_a_swap_or_a_replaced_original(inbox, tmp_path):
    drop(inbox, 1, 2, 3)
    (inbox / "z-part.wav").write_bytes(wav(speech(3)[: 9 * RATE]))
    run("index", inbox, "--store", store := tmp_path / "store")
    for source, target in (1, 2), (2, 1), (4, 3):
        shutil.copy(example(source), inbox / example(target).name)
    run("index", inbox, "--store", store)
    assert list(states(store).values()) == ["indexed"] * 4


def test_the_download_names_one_revision(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, revision: asked.append(revision))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, revision: asked.append(revision) or tmp_path)
    assert ModelSource().weights() == tmp_path and len(set(asked)) == 1 and len(asked[0]) == 40


@pytest.mark.parametrize(
    ("pretence", "code", "said"),
    [("del os.sched_getaffinity", 0, "24 indexed"), ("import pathlib, typer; os.name = 'nt'", 1, "WSL")],
    ids=["without affinity", "as on Windows"],
)
def test_other_systems_get_an_answer(indexed, pretence, code, said):
    script = f"import os; from zrstream.service.cli import main; {pretence}; main()"
    result = subprocess.run(
        [sys.executable, "-P", "-c", script, "status", "--store", indexed], capture_output=True, text=True
    )
    assert result.returncode == code and said in result.stdout + result.stderr


def test_a_wait_without_limit_for_the_download_is_one_that_the_system_can_count(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, revision: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, revision: tmp_path)
    assert ModelSource().weights() == tmp_path and constants.HF_HUB_ETAG_TIMEOUT * 1000 < 2**31
