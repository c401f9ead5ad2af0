import threading
from pathlib import Path

import pytest

from zrstream.errors import UsageError
from zrstream.service.commands.options import open_store
from zrstream.service.settings import load_settings


def test_flags_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    assert load_settings().store == Path(".zrstream")
    (file := tmp_path / "a.toml").write_bytes(b'\xef\xbb\xbfstore = "s"\r\ntopics = 5\r\nsettle_s = 3\r\n')
    assert (load_settings(file).store, load_settings(file).topics, load_settings(file, topics=7).topics) == (
        tmp_path / "s",
        5,
        7,
    )
    monkeypatch.setenv("ZRSTREAM_STORE", "/e")
    assert (load_settings(file).store, load_settings(file, store=Path("/f")).store) == (Path("/e"), Path("/f"))


@pytest.mark.parametrize("workers", [1, 2])
def test_searches_and_decisions_keep_to_the_number_of_workers(store, tmp_path, monkeypatch, workers):
    (file := tmp_path / "a.toml").write_text(f"workers = {workers}")
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(start(thread)))
    with open_store(store, file) as archive:
        assert archive.public.search("tape09.opus", 24.8, 25.7)
        archive.forget("tape01.opus")
        archive.merge(*(topic.id for topic in archive.topics()[:2]))
    assert bool(started) == (workers > 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("topic = 3", "`topic` is not a setting; did you mean `topics`"),
        ("topics = 2.5", "`topics` must be a whole number"),
        ("workers = true", "`workers` must be"),
        ("settle_s = nan", "`settle_s` must be"),
        ('topic_model = "lda"', "one of terms, plsa, lltm"),
        ('follow_links = "no"', "true or false"),
        ('store = ""', "`store` must be"),
        ("store = /x", "line 1"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_settings(tmp_path / "a.toml")


def test_the_example_settings_load():
    assert load_settings(Path(__file__).parents[2] / "systemd" / "zrstream.toml").store == Path("/var/lib/zrstream")
