import subprocess
from contextlib import suppress

import psutil
from distributed import LocalCluster
from making import EXAMPLES, FEW, drop
from running import COMMAND, run, states, table


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(few_indexed, inbox, tmp_path):
    def reader():
        """A Dask worker that has a recording open. That lasts only a moment, so this looks without a pause."""
        while index.poll() is None:
            for worker in psutil.Process().children(recursive=True):
                with suppress(psutil.Error, OSError):
                    if worker.pid != index.pid and any(file.path.endswith(".opus") for file in worker.open_files()):
                        return worker
        raise AssertionError("no worker was seen reading")

    drop(inbox, *FEW)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        command = [COMMAND, "index", inbox, "--store", tmp_path / "store", "--cluster", cluster.scheduler_address]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as index:
            reader().kill()
            errors = index.communicate(timeout=200)[1]
    assert index.returncode == 0, errors
    for kind in "files", "links", "documents":
        assert table(kind, tmp_path / "store") == table(kind, few_indexed)


def test_an_unknown_provider_is_named(tmp_path):
    (tmp_path / "a.toml").write_text('provider = "NoSuchProvider"')
    result = run("index", EXAMPLES, "--store", tmp_path / "store", "--config", tmp_path / "a.toml", code=6)
    assert "NoSuchProvider" in result.stderr and "CPUExecutionProvider" in result.stderr


def test_an_unexpected_error_on_the_cluster_fails_that_file_alone(inbox, tmp_path):
    def sabotage():
        import sys

        sys.addaudithook(lambda event, arguments: event == "open" and str(arguments[0]).endswith("02.opus") and 1 / 0)

    drop(inbox, 1, 2)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster, cluster.get_client() as client:
        client.run(sabotage)
        run("index", inbox, "--store", tmp_path / "store", "--cluster", cluster.scheduler_address, code=3)
    assert states(tmp_path / "store") == {"tape01.opus": "indexed", "tape02.opus": "failed"}
