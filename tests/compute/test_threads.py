import os
import subprocess
import sys
import threading
import time
import weakref

import pytest

from fasttext_engine.compute import threads
from fasttext_engine.compute.threads import in_parallel, usable_cores
from stored import STORED

LATE_THREAD = """
import sys, threading

def predict():
    threading.main_thread().join()
    import fasttext_engine
    from fasttext_engine.compute.threads import in_parallel
    labels, _ = fasttext_engine.load_model(sys.argv[1]).predict(["a b c"] * 5000)
    print(len(labels), len(set(in_parallel(lambda _: threading.get_ident(), 2))))

threading.Thread(target=predict).start()
"""


def test_a_thread_that_outlives_the_main_one_can_predict_in_parallel():
    words = [sys.executable, "-c", LATE_THREAD, STORED / "v12-classifier.bin"]
    result = subprocess.run(words, capture_output=True, text=True, timeout=200)
    assert (result.stdout, result.stderr) == ("5000 2\n", "")


def test_threads_run_at_once_are_reused_and_pass_errors_on():
    barrier = threading.Barrier(4, timeout=20)
    assert in_parallel(lambda thread: (barrier.wait(), thread)[1], 4) == [0, 1, 2, 3]
    started = threading.active_count()
    for _ in range(50):
        with pytest.raises(ZeroDivisionError):
            in_parallel(lambda thread: 1 / (thread - 3), 4)
    assert threading.active_count() <= started


def test_an_idle_thread_keeps_nothing_alive():
    result = weakref.ref(in_parallel(lambda thread: {thread}, 2)[1])
    deadline = time.monotonic() + 10
    while result() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert result() is None


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("3:cpu,cpuacct:/host", {"cpu/cpu.cfs_quota_us": "200", "cpu/cpu.cfs_period_us": "100"}, 2),
        ("3:cpu:/a", {"cpu/a/cpu.cfs_quota_us": "400", "cpu/a/cpu.cfs_period_us": "100"}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
        ("nonsense", {"cpu.max": ""}, 64),
    ],
)
def test_a_containers_quota_limits_the_cores(own, files, cores, tmp_path, monkeypatch):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | {"proc/self/cgroup": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    quota = threads._cpu_quota(tmp_path)
    monkeypatch.setattr(threads, "_cpu_quota", lambda: quota)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    assert usable_cores() == cores
