import subprocess

import psutil
from distributed import LocalCluster
from making import EXAMPLES
from running import COMMAND, run, table, until


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(indexed, tmp_path):
    def reader():
        workers = psutil.Process().children(recursive=True)
        return next(
            (w for w in workers if w.pid != index.pid and any(f.path.endswith(".opus") for f in w.open_files())), None
        )

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        command = [COMMAND, "index", EXAMPLES, "--store", tmp_path / "store", "--cluster", cluster.scheduler_address]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as index:
            until(reader).kill()
            errors = index.communicate(timeout=200)[1]
    assert index.returncode == 0, errors
    for kind in "files", "links", "documents":
        assert table(kind, tmp_path / "store") == table(kind, indexed)


def test_an_unknown_provider_is_named(tmp_path):
    (tmp_path / "a.toml").write_text('provider = "NoSuchProvider"')
    result = run("index", EXAMPLES, "--store", tmp_path / "store", "--config", tmp_path / "a.toml", code=6)
    assert "NoSuchProvider" in result.stderr and "CPUExecutionProvider" in result.stderr
