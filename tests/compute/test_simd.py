import numpy as np
import pytest

from fasttext_engine.compute import simd
from fasttext_engine.compute.jit import kernel


@kernel
def apply_exp(values, out):
    for start in range(0, len(values), 16):
        simd.store(out, start, simd.exp(simd.load(values, start)))


@kernel
def mix(matrix, count, out):
    a, b = simd.load(matrix, (0, 0)), simd.load_first(matrix, (1, 0), count)
    simd.prefetch(matrix, (99, 0))
    c = simd.fma(a, b, simd.splat(a, 2)) - simd.sqrt(a) / (a + a)
    c *= simd.maximum(a, b)
    simd.store(out, 0, c)
    return simd.total(c), simd.largest(c)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_matches_numpy(dtype):
    values = np.linspace(-79, 87, 16_000).astype(dtype)
    out = np.empty_like(values)
    apply_exp(values, out)
    np.testing.assert_allclose(out, np.exp(values.astype(np.float64)), rtol=3e-7)


def test_exp_of_masks_and_nan():
    values = np.resize(np.float32([-np.inf, -1e30, np.nan, 0]), 16)
    out = np.empty_like(values)
    apply_exp(values, out)
    np.testing.assert_array_equal(out[:4], [0, 0, np.nan, 1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 7, 16])
def test_arithmetic_matches_numpy(dtype, count):
    matrix = np.random.default_rng(count).uniform(1, 2, (2, 16)).astype(dtype)
    out = np.empty(16, dtype)
    total, largest = mix(matrix, count, out)
    a, b = matrix[0], matrix[1] * (np.arange(16) < count)
    expected = (a * b + 2 - np.sqrt(a) / (2 * a)) * np.maximum(a, b)
    np.testing.assert_allclose(
        [*out, total, largest], [*expected, sum(expected), max(expected)], 1e-5
    )
