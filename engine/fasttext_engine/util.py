"""The helpers of `fasttext.util`."""

import gzip
import os
import re
import shutil
import urllib.error
import urllib.request
import zlib
from collections.abc import Collection, Iterable

import numpy as np

from fasttext_engine.api.model import Model
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import atomic_write

VECTORS_ADDRESS = "https://dl.fbaipublicfiles.com/fasttext/vectors-crawl"
ROWS_FOR_AXES = 100_000


def reduce_model(ft_model: Model, target_dim: int) -> Model:
    """Project a model, in place, onto the principal axes of its first input rows."""
    if not 1 <= target_dim <= ft_model.get_dimension():
        raise InputError(f"target_dim must be from 1 to {ft_model.get_dimension()}.")
    output, core = ft_model.get_output_matrix(), ft_model.core
    sample = core.vectors(core.rows_from_file(np.arange(min(ROWS_FOR_AXES, core.n_file_rows))))
    axes = np.linalg.eigh(np.atleast_2d(np.cov(sample.T)))[1][:, ::-1][:, :target_dim].astype("f4")
    ft_model.set_matrices(
        np.concatenate([rows @ axes for rows in core.file_chunks()]), output @ axes
    )
    return ft_model


def download_model(lang_id: str, if_exists: str = "strict", dimension: None = None) -> str | None:
    """Fetch fastText's Common Crawl vectors into the current folder, and return the file's name.

    If the file is there, "ignore" returns its name, "strict" None, and "overwrite" fetches it.
    """
    if not re.fullmatch("[a-z]{2,3}", lang_id):
        raise InputError(f"{lang_id!r} is not a language code such as en.")
    if if_exists not in ("strict", "ignore", "overwrite"):
        raise InputError(f"if_exists must be strict, ignore or overwrite, not {if_exists!r}.")
    name = f"cc.{lang_id}.300.bin"
    if os.path.exists(name) and if_exists != "overwrite":
        return name if if_exists == "ignore" else None
    try:
        with (
            urllib.request.urlopen(f"{VECTORS_ADDRESS}/{name}.gz", timeout=60) as response,
            atomic_write(name) as file,
        ):
            shutil.copyfileobj(gzip.GzipFile(fileobj=response), file)
            if not file.tell():
                raise EOFError
    except urllib.error.HTTPError as error:
        raise InputError(f"The server has no vectors for {lang_id} ({error}).") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"The download of {name} is damaged or incomplete. Try again.") from error
    return name


def test(
    predictions: Iterable[Iterable[str]], labels: Iterable[Collection[str]], k: int = 1
) -> tuple[float, float]:
    """Return the precision and the recall of `k` predictions for each line."""
    lines = list(zip(predictions, labels, strict=False))
    hits = sum(label in gold for predicted, gold in lines for label in predicted)
    return hits / (k * len(lines)), hits / sum(len(gold) for _, gold in lines)


def find_nearest_neighbor(
    query: Floats, vectors: Floats, ban_set: Iterable[int], cossims: Floats | None = None
) -> int:
    """Return the row of `vectors`, outside `ban_set`, with the largest product with `query`."""
    products = np.matmul(vectors, query, out=cossims).copy()
    products[[row for row in ban_set if 0 <= row < len(products)]] = -np.inf
    return int(products.argmax())
