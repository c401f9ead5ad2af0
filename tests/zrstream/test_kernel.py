import os
import resource
import shutil
import subprocess
import sys

import pytest

from zrstream import kernel

SCRIPT = "from zrstream.kernel import kernel\n@kernel()\ndef twice(x):\n    return 2 * x\nprint(twice(21))"


@pytest.mark.parametrize("trouble", ["no folder", "no room"])
def test_kernels_run_where_they_cannot_be_cached(tmp_path, trouble):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    if trouble == "no folder":
        (blocker := tmp_path / "__pycache__").touch()
        environment |= {"HOME": str(blocker), "XDG_CACHE_HOME": str(blocker)}
    room = (0, 0) if trouble == "no room" else resource.getrlimit(resource.RLIMIT_FSIZE)
    result = subprocess.run(
        [sys.executable, "-B", tmp_path / "script.py"],
        env=environment,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room),
    )
    assert result.stdout == b"42\n", result.stderr


def test_a_cached_kernel_runs_without_the_compilers_imports(tmp_path):
    script = SCRIPT.replace("2 * x", "np.full(2, 2 * x)[0]") + "\nprint('scipy.linalg' in sys.modules)"
    (tmp_path / "script.py").write_text(f"import sys\nimport numpy as np\n{script}")
    command, environment = [sys.executable, "-B", tmp_path / "script.py"], {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    printed = [subprocess.check_output(command, env=os.environ | environment).split() for _ in range(2)]
    assert printed[0][0] == b"42" and printed[1] == [b"42", b"False"]


def test_a_kernel_is_compiled_again_when_a_module_that_it_uses_has_changed(tmp_path):
    shutil.copy(kernel.__file__, tmp_path)
    script = SCRIPT.replace("zrstream.", "").replace("2 * x", "FACTOR * x")
    (tmp_path / "script.py").write_text(f"from other import FACTOR\n{script}\nprint(len(twice.stats.cache_hits))")
    for factor, printed in (2, b"42 0"), (2, b"42 1"), (3, b"63 0"):
        (tmp_path / "other.py").write_text(f"FACTOR = {factor}")
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        assert (
            subprocess.check_output([sys.executable, "-B", tmp_path / "script.py"], env=environment).split()
            == printed.split()
        )
