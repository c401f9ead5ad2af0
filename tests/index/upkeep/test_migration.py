import csv
import io
import subprocess
import tarfile
from pathlib import Path

import pytest
from making import RATE, drop, mp3, speech
from running import COMMAND, run, states
from using import file_states, put, rows

from zrstream.index import Archive
from zrstream.index.upkeep import migration, transfer


def unpacked(name, folder):
    """The fixture holds a backup, and what the release that wrote it exported from it."""
    (store := folder / "store").mkdir()
    with tarfile.open(Path(__file__).with_name(name)) as fixture:
        for member in fixture:
            (store if member.name == "data.mdb" else folder).joinpath(member.name).write_bytes(
                fixture.extractfile(member).read()
            )
    return store


@pytest.mark.parametrize("name", ["format1.tar.xz", "format1-decided.tar.xz"])
def test_a_store_of_format_1_opens_whole_with_no_audio(tmp_path, name):
    store = unpacked(name, tmp_path)
    exports = list(tmp_path.glob("*.csv"))
    assert len(exports) == 8
    commands = [
        subprocess.Popen([COMMAND, "export", path.stem, "--store", store], stdout=subprocess.PIPE) for path in exports
    ]
    for command, path in zip(commands, exports, strict=True):
        now, then = (
            list(csv.reader(io.StringIO(raw.decode()))) for raw in (command.communicate()[0], path.read_bytes())
        )
        assert [row[: len(then[0])] for row in now] == then  # new columns come last
    assert Archive.verify(store) == [] and not (store / ".staging").exists()


def test_it_grows_and_its_labels_and_withdrawals_hold(inbox, tmp_path):
    drop(inbox, *range(1, 17))
    with Archive(unpacked("format1-decided.tar.xz", tmp_path), inbox) as archive:
        labels = {row[2:] for row in rows(archive, "labels") if row[2] or row[3] == "yes"}
        archive.take_in()
        archive.refresh()
        assert {row[2:] for row in rows(archive, "labels")} >= labels and len(labels) > 4
        assert file_states(archive)["tape10.opus"] == put(archive, "c.mp3", mp3(speech(10)[5 * RATE :])) == "forgotten"
        assert [link for link in rows(archive, "links") if link[0] < "tape10" and link[3] == "tape16.opus"]
        assert len(archive.topics()) == 4 and archive.status()["topics_wanted"] == 4
        archive.reindex(drop_missing=True)
        assert {row[2:] for row in rows(archive, "labels")} >= labels and archive.check() == []
        assert (file_states(archive)["tape10.opus"], file_states(archive)["tape04.opus"]) == ("forgotten", "indexed")


@pytest.mark.parametrize("step", [(migration, "_labels"), (transfer, "sync_folder")])
def test_a_migration_that_breaks_off_leaves_the_old_store(tmp_path, monkeypatch, step):
    before = ((store := unpacked("format1.tar.xz", tmp_path)) / "data.mdb").read_bytes()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*step, lambda *_: exec("raise KeyboardInterrupt"))
        Archive(store)
    assert (store / "data.mdb").read_bytes() == before
    assert states(store)["tape10.opus"] == "forgotten"


def test_an_old_backup_is_checked_and_restored_without_being_changed(tmp_path):
    before = ((backup := unpacked("format1.tar.xz", tmp_path)) / "data.mdb").read_bytes()
    assert Archive.verify(backup) == []
    Archive.recover(tmp_path / "live", backup)
    assert run("export", "links", "--store", tmp_path / "live").stdout == (tmp_path / "links.csv").read_text("utf-8")
    assert (backup / "data.mdb").read_bytes() == before
    (backup / "data.mdb").write_bytes(before[:-4096])
    assert Archive.verify(backup)
