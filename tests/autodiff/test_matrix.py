import numpy as np
import pytest

from fasttext_engine.compute.matrix import product


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_match_numpy_for_every_edge_of_a_tile_and_every_layout(dtype):
    rng = np.random.default_rng(0)
    sizes = [(rows, 5, 17) for rows in range(27)] + [
        (3, 0, 4),
        (3, 4, 0),
        (1, 1, 1),
        (301, 600, 150),
        (7, 70, 420),
    ]
    for m, k, n in sizes:
        a, b = rng.normal(size=(m, k)).astype(dtype), rng.normal(size=(k, n)).astype(dtype)
        expected = a.astype(np.float64) @ b
        for left in (a, np.asfortranarray(a), np.hstack([a, a])[:, :k]):
            for right in (b, np.asfortranarray(b), b.repeat(2, 1)[:, ::2], b[::-1].copy()[::-1]):
                result = product(left, right)
                assert result.dtype == dtype and result.shape == (m, n)
                np.testing.assert_allclose(result, expected, atol=2000 * np.finfo(dtype).eps)


def test_a_product_is_set_in_or_added_to_some_columns_of_a_matrix():
    a, b, out = np.ones((3, 2)), np.ones((2, 16)), np.ones((3, 48))
    product(a, b, out[:, :16])
    product(a, b, out[:, 32:], add=True)
    assert (out == np.repeat([2, 1, 3], 16)).all()
    with pytest.raises(ValueError, match="contiguous rows"):
        product(a, b, out[:, ::3])


def test_a_product_that_does_not_fit_never_reaches_the_kernel():
    with pytest.raises(ValueError, match="Cannot multiply"):
        product(np.ones((2, 3)), np.ones((4, 2)))
