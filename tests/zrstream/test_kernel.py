import os
import resource
import subprocess
import sys

import pytest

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
