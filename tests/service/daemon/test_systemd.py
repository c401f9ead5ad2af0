import configparser
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from making import drop
from running import COMMAND, until

from zrstream.index.ingest.model import ModelSource

UNIT = Path(__file__).parents[3] / "systemd" / "zrstream.service"
SERVICE, MEMBER, STRANGER = 61001, 61002, 61003


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    (unit := tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/opt/zrstream/venv/bin/zrstream", COMMAND))
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert not [line for line in unit.read_text().splitlines() if line.startswith(("Requi", "BindsTo"))]
    subprocess.run(["systemd-analyze", "security", "--offline=yes", "--threshold=15", unit], check=True)


@pytest.fixture
def server():
    """A folder that other users can enter, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def become(user, *groups):
    return {"user": user, "group": user, "extra_groups": groups, "cwd": "/"}


def others_can_run_it():
    try:
        return subprocess.run([sys.executable, "-c", "import zrstream.service"], **become(SERVICE)).returncode == 0
    except PermissionError:
        return False


@pytest.mark.skipif(not others_can_run_it(), reason="needs root, and a Python that other users may run")
def test_the_units_command_runs_unprivileged_and_only_its_group_can_ask(server):
    unit = configparser.ConfigParser(strict=False)
    unit.read(UNIT)
    for name, mode in (
        ("archive", "755"),
        ("model", "755"),
        ("store", unit["Service"]["StateDirectoryMode"]),
    ):
        (server / name).mkdir()
        os.chown(server / name, *[SERVICE if name == "store" else 0] * 2)
        (server / name).chmod(int(mode, 8))
    shutil.copytree(os.environ["NUMBA_CACHE_DIR"], server / "cache")
    subprocess.run(["chown", "-R", f"{SERVICE}:{SERVICE}", server / "cache"], check=True)
    drop(server / "archive", 1, 2)
    shutil.copyfile(ModelSource().weights(), server / "model" / "model.safetensors")
    (config := server / "zrstream.toml").write_text('folder = "archive"\nstore = "store"\nmodel = "model"')
    command = unit["Service"]["ExecStart"].replace("/etc/zrstream", str(server)).split()[1:]
    environment = dict(
        pair.split("=")
        for pair in unit["Service"]["Environment"].replace("/var/cache/zrstream", f"{server}/cache").split()
    )

    def call(*arguments, **who):
        return subprocess.run(
            [COMMAND, *arguments], env={"ZRSTREAM_CONFIG": str(config)}, capture_output=True, text=True, **who
        )

    with subprocess.Popen(
        [COMMAND, *command], env=environment, umask=int(unit["Service"]["UMask"], 8), **become(SERVICE)
    ) as daemon:
        try:
            until(lambda: "2 indexed" in call("status", **become(MEMBER, SERVICE)).stdout)
            assert "Too little audio" in call("query", **become(MEMBER, SERVICE)).stdout
            assert call("forget", "tape01.opus", "--yes", **become(MEMBER, SERVICE)).returncode == 0
            (server / "store").chmod(0o2775)
            (server / "store" / "data.mdb").chmod(0o664)  # as an access list for readers does
            assert "Too little audio" in call("query", **become(STRANGER)).stdout
            assert "not changed" in call("forget", "tape02.opus", "--yes", **become(STRANGER)).stderr
            (server / "store").chmod(0o2770)
            refused = call("query", **become(STRANGER))
            assert refused.returncode == 5 and "group" in refused.stderr
        finally:
            daemon.terminate()
    assert daemon.returncode == 0
    (server / "store" / "lock.mdb").unlink()
    assert call("query").returncode == 0
    found = [path.stat() for path in (server / "store").rglob("*")]
    assert all(each.st_uid and each.st_gid == SERVICE and each.st_mode & 0o060 == 0o060 for each in found)
    assert call("query", **become(MEMBER, SERVICE)).returncode == 0
