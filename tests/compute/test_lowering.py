"""What our compiler pipeline changes, and that numba's internals are used nowhere else."""

import ast
from pathlib import Path

import numpy as np
from numba import config, njit

import fasttext_engine
from fasttext_engine.compute import lowering
from fasttext_engine.compute.jit import OPTIONS, inlined

PUBLIC = {"numba", "numba.extending", "numba.types", "llvmlite", "llvmlite.ir"}


def copy(matrix, vector, row, column):
    matrix[row, column] = vector[column]
    vector[row] = matrix[column, row]


def test_indexes_are_not_tested_for_counting_from_the_end(monkeypatch):
    monkeypatch.setattr(config, "BOUNDSCHECK", 0)  # a bounds check tests the sign too

    def sign_tests(**options):
        matrix, vector = np.arange(9.0).reshape(3, 3), np.array([10.0, 20, 30])
        compiled = njit(**options)(copy)
        compiled(matrix, vector, 1, 2)
        assert (matrix[1, 2], vector[1]) == (30, 7)
        return compiled.inspect_llvm(compiled.signatures[0]).count("icmp slt i64 %arg.")

    assert sign_tests(**OPTIONS) == 0 < sign_tests()


def test_slices_and_tuples_still_count_from_the_end():
    @njit(**OPTIONS)
    def ends(matrix, pair, last):
        return matrix[1, last:][0], matrix[last:][0, 0], pair[last]

    assert ends(np.arange(6).reshape(2, 3), (7, 8), -1) == (5, 3, 8)


def test_an_inlined_function_gets_machine_code_only_in_its_kernel(monkeypatch):
    skipped = []
    monkeypatch.setattr(
        lowering._InlinedLibrary, "_optimize_final_module", lambda self: skipped.append(self.name)
    )

    @inlined
    def inner(x):
        return 3 * x

    @njit(**OPTIONS)
    def outer(x):
        return inner(x) + 1

    assert outer(2) == 7
    assert [name.rpartition(".")[2] for name in skipped] == ["inner"]


def test_only_compute_imports_numbas_internals():
    package, found = Path(fasttext_engine.__file__).parent, set()
    for path in set(package.rglob("*.py")) - set(package.glob("compute/*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                parent = getattr(node, "module", None)
                names = [alias.name for alias in node.names]
                modules = [parent] if parent else names
                if parent == "numba":
                    modules += [f"numba.{name}" for name in {"core", "misc", "np"} & set(names)]
                found |= {
                    (name, path.name) for name in modules if name.startswith(("numba", "llvm"))
                }
    assert found and [each for each in found if each[0] not in PUBLIC] == []
