"""`util.download_model`, against a server on this machine."""

import functools
import gzip
import os
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from fasttext_engine import util
from fasttext_engine.errors import InputError
from stored import STORED

MODEL = (STORED / "v12-skipgram.bin").read_bytes()
PACKED = gzip.compress(MODEL)
NAME = "cc.en.300.bin"


@pytest.fixture
def offered(tmp_path, tmp_path_factory, monkeypatch):
    """The file that the server gives for English."""
    folder = tmp_path_factory.mktemp("served")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(util, "VECTORS_ADDRESS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.chdir(tmp_path)
        yield folder / f"{NAME}.gz"
        server.shutdown()


def test_a_model_is_unpacked_and_replaced_only_if_asked(offered, tmp_path):
    offered.write_bytes(PACKED)
    assert util.download_model("en") == NAME and (tmp_path / NAME).read_bytes() == MODEL
    (tmp_path / NAME).write_text("mine")
    assert (util.download_model("en"), util.download_model("en", "ignore")) == (None, NAME)
    assert (tmp_path / NAME).read_text() == "mine"
    assert util.download_model("en", "overwrite") == NAME
    assert (tmp_path / NAME).read_bytes() == MODEL and os.listdir() == [NAME]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no vectors for en"),
        (b"", "incomplete"),
        (PACKED[:-20], "incomplete"),
        (PACKED[:20] + b"\xff" * 50 + PACKED[70:], "incomplete"),
        (b"<html>Sign in</html>", "incomplete"),
    ],
    ids=["missing", "empty", "cut", "changed", "a page"],
)
def test_a_failed_download_is_named_and_spares_the_old_file(offered, tmp_path, content, cause):
    if content is not None:
        offered.write_bytes(content)
    (tmp_path / NAME).write_text("mine")
    with pytest.raises(InputError, match=cause):
        util.download_model("en", "overwrite")
    assert (tmp_path / NAME).read_text() == "mine" and os.listdir() == [NAME]


@pytest.mark.parametrize(
    ("words", "cause"), [(["../en"], "language code"), (["en", "y"], "strict")]
)
def test_bad_arguments_are_refused(offered, words, cause):
    with pytest.raises(InputError, match=cause):
        util.download_model(*words)
