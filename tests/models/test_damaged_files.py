"""Damaged input gives a clear error or a valid result. FUZZ_CASES is how many of each to try."""

import contextlib
import gzip
import io
import os
import struct
import zipfile

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine import seq2seq
from fasttext_engine.errors import InputError
from fasttext_engine.storage.ftx import read_ftx, write_ftx
from fasttext_engine.text.pairs import read_pairs
from made_data import labelled_lines
from stored import STORED

pytestmark = pytest.mark.filterwarnings(
    "ignore::fasttext_engine.errors.Notice", "ignore::RuntimeWarning"
)
CASES = int(os.environ.get("FUZZ_CASES", 150))
EDGES = [0, 1, 2, -1, -2, 255, 256, 257, 2**15, 2**24, 2**31 - 1, -(2**31)]


def damage(data: bytes, random) -> bytes:
    """Favour the ends, where the sizes are, and values at the edges of their types."""
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        reach = random.choice([100, 1000, len(data)])
        at = int(random.integers(max(min(reach, len(data)), 1)))
        at = at if random.random() < 0.7 else max(len(data) - 1 - at, 0)
        match random.integers(6):
            case 0:
                del data[at : at + random.choice([1, 4, 100, len(data)])]
            case 1:
                data[at:at] = random.bytes(random.integers(1, 9))
            case 2:
                data[at : at + 1] = random.choice(list(b'0199-"\t\n,\0')).item().to_bytes()
            case 3:
                data[at : at + 1] = random.bytes(1)
            case _:
                data[at - at % 4 : at - at % 4 + 4] = struct.pack("<i", random.choice(EDGES))
    return bytes(data)


def damage_inside(archive: bytes, random) -> bytes:
    """Damage one member of a zip and keep its checksum right."""
    with (
        zipfile.ZipFile(io.BytesIO(archive)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        victim = random.choice([*old.namelist(), *["model.json"] * 4])
        for name in old.namelist():
            new.writestr(name, damage(old.read(name), random) if name == victim else old.read(name))
    return out.getvalue()


def use_model(path):
    model = fasttext.load_model(path)
    assert len(model["café"]) == len(model.get_sentence_vector("w1 w2")) == model.get_dimension()
    model.get_nearest_neighbors("w1")
    assert len(set(map(len, model.get_subwords("café")))) == 1
    if model.model == "supervised":
        labels, probabilities = model.predict_batch(["w1 café unseen", ""], k=-1)
        assert (
            labels.shape == probabilities.shape
            and ((probabilities >= 0) & (probabilities <= 1)).all()
        )
        model.explain("w1 café")


def use_seq2seq(path):
    assert len(seq2seq.load(path).generate(["a b", "c"], width=2)) == 2


def tally(use, path, variants):
    """Return how many were usable."""
    usable = 0
    for data in variants:
        path.unlink(missing_ok=True)  # an earlier model may still be mapped
        path.write_bytes(data)
        with contextlib.suppress(InputError):
            use(path)
            usable += 1
    return usable


@pytest.mark.parametrize(
    "stored", sorted(STORED.glob("*.[bf][it][nzx]")), ids=lambda path: path.name
)
def test_models(stored, tmp_path):
    data, random = stored.read_bytes(), np.random.default_rng(len(stored.name))
    inside = stored.suffix == ".ftx"
    variants = ((damage_inside if inside and n % 4 else damage)(data, random) for n in range(CASES))
    use = use_seq2seq if "seq2seq" in stored.name else use_model
    assert tally(use, tmp_path / "model", variants) < CASES
    assert tally(use, tmp_path / "model", [data]) == 1


@pytest.mark.parametrize("name", ["bucket_rows", "offsets", "counts"])
@pytest.mark.parametrize("end", ["min", "max"])
def test_an_integer_at_the_end_of_its_range_is_refused(name, end, tmp_path):
    archive = read_ftx(STORED / "v1-self-attention.ftx")
    array = archive.arrays[name].copy()
    array[3] = getattr(np.iinfo(array.dtype), end)
    with open(tmp_path / "model.ftx", "wb") as file:
        write_ftx(file, archive.kind, archive.meta, archive.arrays | {name: array})
    with pytest.raises(InputError, match="damaged"):
        fasttext.load_model(tmp_path / "model.ftx")


LINES = labelled_lines(12, 3)
TEXTS = {
    "a.txt": "\n".join(LINES),
    "a.csv": "\n".join(["label,text", *(f'{line[9:11]},"{line[12:]}"' for line in LINES)]),
    "a.jsonl": "\n".join(f'{{"text": "{line[12:]}", "label": ["{line[9:11]}"]}}' for line in LINES),
    "pairs.tsv": "\n".join(f"{line[12:]}\t{line[::-1]}" for line in LINES),
    "a.vec": "3 2\na 1 2 \nb 0.5 -1e-3 \nc 0 0 \n",
    "a.txt.gz": "\n".join(LINES),
}


@pytest.mark.parametrize("name", TEXTS)
def test_texts(name, tmp_path, two):
    def use(path):
        if name == "pairs.tsv":
            assert all(source and target for source, target in read_pairs(path))
        elif name == "a.vec":
            fasttext.train_supervised(two, dim=2, epoch=0, pretrainedVectors=path).predict("a")
        else:
            fasttext.train(path, dim=2, epoch=1).explain("w1 w2")

    data, random = TEXTS[name].encode(), np.random.default_rng(len(name))
    data = gzip.compress(data, mtime=0) if name.endswith(".gz") else data
    assert tally(use, tmp_path / name, (damage(data, random) for _ in range(CASES))) < CASES
    assert tally(use, tmp_path / name, [data]) == 1
