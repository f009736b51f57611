import os
import subprocess
import sys
from pathlib import Path

import pytest

PATIENCE = 240  # seconds: enough to compile the kernels on a busy machine


@pytest.fixture
def desktop(tmp_path):
    """Start `fasttext-explore desktop`, and return its process and the address it printed."""
    pytest.importorskip("textual_serve")
    processes = []

    def start(*words):
        # The home folder moves, for unsaved runs. The kernel cache stays where it is.
        cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
        places = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "XDG_CACHE_HOME": cache}
        process = subprocess.Popen(
            [sys.executable, "-m", "fasttext_explorer", "desktop", "--no-open", *map(str, words)],
            env=os.environ | places,
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        processes.append(process)
        return process, process.stdout.readline().strip()

    yield start
    for process in processes:
        if process.poll() is None:
            process.terminate()
            process.communicate(timeout=PATIENCE)
