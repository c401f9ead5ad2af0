import re
from functools import cache

import pytest
from running import run

from zrstream.service.web import report


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def is_whole(folder):
    return (
        set(re.findall(r"clips/\w+\.mp3", (folder / "index.html").read_text("utf-8"))) | {"index.html"}
        == files_of(folder).keys()
    )


@pytest.fixture
def made(archive, tmp_path, monkeypatch):
    """With only the summaries' clips, which are a fifth of all."""
    monkeypatch.setattr(report, "OTHER_OCCURRENCES", 0)
    report.write_report(archive.public, tmp_path / "out", 2)
    return tmp_path / "out"


def test_a_rebuilt_report_loses_withdrawn_clips_and_no_name_passes_to_another(archive, made):
    before, name = files_of(made), archive.topics()[0].clips[0].file
    archive.forget(name)
    archive.refresh()
    report.write_report(archive.public, made, 2)
    after = files_of(made)
    assert is_whole(made) and name.encode() not in after.pop("index.html")
    assert before.keys() - after.keys() and all(before.get(clip, data) == data for clip, data in after.items())
    (made / "index.html").write_text("mine")
    run("report", made, "--store", archive.path, code=2)
    assert (made / "index.html").read_text() == "mine"


def test_without_the_audio_the_old_report_stays_and_the_error_says_how_to_relink(
    archive, inbox, made, tmp_path, caplog
):
    before = files_of(made)
    (inbox / archive.topics()[0].clips[0].file).unlink()
    report.write_report(archive.public, made)
    assert "zrstream index FOLDER" in caplog.text
    inbox.rename(tmp_path / "moved")
    assert "zrstream index FOLDER" in run("report", made, "--store", archive.path, code=3).stderr
    assert (
        "zrstream index FOLDER"
        in run("audio", tmp_path / "a.wav", "--topic", 1, "--store", archive.path, code=2).stderr
    )
    assert files_of(made) == before
    run("report", tmp_path / "bare", "--partial", "--store", archive.path)
    assert list(files_of(tmp_path / "bare")) == ["index.html"]


def test_an_interrupted_report_leaves_the_old_one_whole_and_can_be_retried(archive, made, tmp_path, monkeypatch):
    before, left, public = files_of(made), [0], archive.public
    archive.refresh(8)
    listen = cache(public.listen)
    public.listen = lambda clips, _: listen(tuple(clips))

    def encode(*arguments):
        left[0] -= 1
        if left[0] < 0:
            raise trouble
        return real(*arguments)

    real = report.encode
    with monkeypatch.context() as patch:
        patch.setattr(report, "encode", encode)
        for trouble in KeyboardInterrupt(), OSError(28, "No space left on device"):
            for folder in made, tmp_path / "first":
                left[0] = 2
                with pytest.raises(type(trouble)):
                    report.write_report(public, folder)
            assert files_of(made) == before
    for folder in made, tmp_path / "first":
        report.write_report(public, folder, 2)
        assert is_whole(folder)
