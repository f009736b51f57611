"""Whatever state the cache of compiled kernels is in, a run gives the right answer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fasttext_engine
from fasttext_engine.workflows import compile_ahead

SCRIPT = """
from fasttext_engine.compute.activity import seconds_compiling
from fasttext_engine.compute.jit import kernel

@kernel
def add(a, b):
    return a + b

print(add(2, 3), add(0.5, 1.0), "compiled" if seconds_compiling() else "cached")
"""


@pytest.fixture
def start(tmp_path):
    (script := tmp_path / "program.py").write_text(SCRIPT)

    def start(cache, **variables):
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | variables
        words = [sys.executable, script]
        return subprocess.Popen(words, env=environment, text=True, umask=0o002, **pipes)

    return start


def test_two_first_runs_and_damaged_entries_leave_a_sound_cache(start, tmp_path):
    cache = tmp_path / "cache"
    for run in [start(cache), start(cache)]:
        assert run.communicate() in [("5 1.5 compiled\n", ""), ("5 1.5 cached\n", "")]
    assert start(cache).communicate() == ("5 1.5 cached\n", "")
    cut, changed = cache.iterdir()
    cut.write_bytes(cut.read_bytes()[:100])
    sound = changed.read_bytes()
    changed.write_bytes(damaged := sound.replace(b"\x7fELF", b"\x7fELV") + b"\0")
    assert start(cache).communicate() == ("5 1.5 compiled\n", "")
    assert changed.read_bytes() != damaged
    assert start(cache).communicate() == ("5 1.5 cached\n", "")


def test_a_cache_that_cannot_be_written_is_told_once(start, tmp_path):
    out, err = start(tmp_path / "program.py" / "cache").communicate()
    assert out == "5 1.5 compiled\n" and err.count("Set NUMBA_CACHE_DIR") == 1


def test_only_its_owner_can_write_to_the_cache(start, tmp_path):
    (default := tmp_path / "fasttext-explore").mkdir()
    default.chmod(0o775)
    start("", XDG_CACHE_HOME=str(tmp_path)).communicate()
    start(named := tmp_path / "named").communicate()
    for folder in (default, named):
        assert folder.stat().st_mode & 0o777 == 0o700
        assert {entry.stat().st_mode & 0o022 for entry in folder.iterdir()} == {0}


CALLEE = """
from fasttext_engine.compute.jit import inlined

@inlined
def number():
    return {}
"""
CALLER = """
from fasttext_engine.compute.jit import kernel
from .text.callee import number

@kernel
def call():
    return number()
"""
CALL = """
from fasttext_engine.caller import call
from fasttext_engine.compute.activity import seconds_compiling

print(call(), "compiled" if seconds_compiling() else "cached")
"""


@pytest.mark.parametrize("zipped", [False, True])
def test_editing_a_callee_in_another_file_compiles_again(zipped, start, tmp_path):
    package = tmp_path / "copy" / "fasttext_engine"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(fasttext_engine.__file__).parent, package, ignore=ignored)
    (package / "caller.py").write_text(CALLER)
    (tmp_path / "program.py").write_text(CALL)
    for number, how in [(1, "compiled"), (1, "cached"), (22, "compiled")]:
        (package / "text" / "callee.py").write_text(CALLEE.format(number))
        place = str(package.parent)
        if zipped:
            place = shutil.make_archive(place, "zip", place)
        assert start(tmp_path / "cache", PYTHONPATH=place).communicate() == (
            f"{number} {how}\n",
            "",
        )


def test_editing_a_kernel_outside_the_engine_compiles_again(start, tmp_path):
    assert start(tmp_path / "cache").communicate() == ("5 1.5 compiled\n", "")
    (tmp_path / "program.py").write_text(SCRIPT.replace("a + b", "a * b"))
    assert start(tmp_path / "cache").communicate() == ("6 0.5 compiled\n", "")


TWICE = """
from fasttext_engine.compute.jit import kernel

@kernel
def twice(x):
    return 2 * x
"""
HELPER = """
from twice import twice

twice(1)
print("twice.twice")
"""
TWO_PROCESSES = """
from fasttext_engine.compute import second_compiler
from twice import twice

second_compiler.usable_cores = lambda: 2
second_compiler.second_compiler.plan("helper", ["twice.twice"])
print(twice(4), "loaded" if twice.stats.cache_hits else "compiled")
"""


@pytest.mark.parametrize("helper, how", [(HELPER, "loaded"), ("raise SystemExit(1)", "compiled")])
def test_a_second_process_compiles_a_kernel_or_else_the_first_does(start, tmp_path, helper, how):
    (tmp_path / "twice.py").write_text(TWICE)
    (tmp_path / "helper.py").write_text(helper)
    (tmp_path / "program.py").write_text(TWO_PROCESSES)
    assert start(tmp_path / "cache").communicate() == (f"8 {how}\n", "")


def test_the_second_process_compiles_the_signatures_that_training_uses(six):
    fasttext_engine.train(six)
    used = [set(each.signatures) for each in compile_ahead.KERNELS]
    assert tuple(compile_ahead.run_kernels()) == compile_ahead.KERNELS
    assert [set(each.signatures) for each in compile_ahead.KERNELS] == used
