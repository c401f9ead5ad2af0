import csv
import fcntl
import hashlib
import os
import shutil
from unittest.mock import patch

import pytest
from hypothesis import settings
from making import EXAMPLES, FEW, drop
from running import run

from zrstream.encoder.acoustic import WhisperModel
from zrstream.index import Archive
from zrstream.service.cli import ONE_THREAD

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Compiled kernels are kept where a test can hand them to another user. Idle BLAS threads would spin."""
    os.environ |= dict.fromkeys(ONE_THREAD, "1")
    os.environ.setdefault("NUMBA_CACHE_DIR", str(config.cache.mkdir("kernels")))


@pytest.fixture(autouse=True, scope="session")
def encoded_once():
    """Many tests read the same tapes. The real model hears each window once in this process."""
    encode, heard = WhisperModel.encode, {}

    def remembering(model, samples):
        if (key := (model, hashlib.sha1(samples.tobytes()).digest())) not in heard:
            heard[key] = encode(model, samples)
        return heard[key]

    with patch.object(WhisperModel, "encode", remembering):
        yield


@pytest.fixture(autouse=True, scope="session")
def own_settings(tmp_path_factory):
    """The machine's own settings and store must not be touched. Other tests keep the other cores busy."""
    (file := tmp_path_factory.mktemp("settings") / "tests.toml").write_text("workers = 1")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZRSTREAM_CONFIG", str(file))
        patch.delenv("ZRSTREAM_STORE", raising=False)
        yield


@pytest.fixture(scope="session")
def subjects():
    with open(EXAMPLES / "labels.csv", encoding="utf-8") as labels:
        return {row["file"]: row["label"] for row in csv.DictReader(labels)}


@pytest.fixture(scope="session")
def index_once(tmp_path_factory, own_settings, testrun_uid):
    """Gives a copy of a folder's store, which only one of the test processes makes."""

    def index(name, folder):
        first = tmp_path_factory.getbasetemp().parent / f"{testrun_uid}-{name}"
        with open(first.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not first.exists():
                run("index", folder, "--store", first, "--workers", 2)
            return shutil.copytree(first, tmp_path_factory.mktemp(name) / "store")

    return index


@pytest.fixture(scope="session")
def indexed(index_once):
    """The store of the examples. Tests that change it use `store`."""
    return index_once("indexed", EXAMPLES)


@pytest.fixture(scope="session")
def few_indexed(index_once, tmp_path_factory):
    """The store of `FEW` examples, for tests that index them again in another way."""
    drop(folder := tmp_path_factory.mktemp("few"), *FEW)
    return index_once("few", folder)


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def store(indexed, inbox, tmp_path):
    """A copy of that store, for a copy of the examples in `inbox`."""
    shutil.copytree(indexed, tmp_path / "store")
    for path in sorted(EXAMPLES.glob("*.opus")):
        shutil.copy(path, inbox)
    with Archive(tmp_path / "store", inbox) as archive:
        for path in sorted(inbox.iterdir()):
            archive.add(path)
    return tmp_path / "store"


@pytest.fixture
def archive(store, inbox):
    with Archive(store, inbox) as opened:
        yield opened
        assert opened.check() == []


@pytest.fixture
def empty(inbox, tmp_path):
    with Archive(tmp_path / "store", inbox) as opened:
        yield opened
        assert opened.check() == []
