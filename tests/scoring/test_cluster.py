import subprocess
import sys

import pytest
from xopen import xopen

from fasttext_engine import filter_corpus
from fasttext_engine.errors import InputError
from fasttext_engine.workflows.scoring import score_files
from fasttext_engine.workflows.scoring_job import Options

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_a_cluster_gives_the_local_bytes_and_loads_the_model_once(client, models, inputs, tmp_path):
    def loads():
        from fasttext_engine.workflows.scoring_job import _load

        return _load.cache_info().misses

    for copy in range(6):
        inputs.append(tmp_path / f"copy{copy}.txt")
        inputs[-1].write_bytes(inputs[0].read_bytes())
    before = client.run(loads)
    score_files(models[0], inputs, tmp_path / "local", Options(k=3))
    address = client.scheduler.address
    score_files(models[0], inputs, tmp_path / "cluster", Options(k=3), scheduler=address)
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")
    assert max(count - before[worker] for worker, count in client.run(loads).items()) == 1


def test_a_scheduler_without_the_package_is_named(models, inputs, tmp_path):
    script = """
import asyncio, sys, distributed
sys.modules["fasttext_engine"] = None
async def serve():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with distributed.Scheduler(dashboard=False, **local) as scheduler:
        print(scheduler.address, flush=True)
        await scheduler.finished()
asyncio.run(serve())
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as scheduler:
        try:
            address = scheduler.stdout.readline().decode().strip()
            with pytest.raises(InputError, match=r"scheduler at .* cannot import this package"):
                score_files(models[0], inputs, tmp_path / "out", scheduler=address)
        finally:
            scheduler.kill()
    assert not (tmp_path / "out").exists()


def die_once_in(module, name, mark):
    """Make the first worker that calls a function of the engine end there and then."""

    def patch():
        import contextlib
        import importlib
        import os

        home = importlib.import_module(f"fasttext_engine.workflows.{module}")
        function = getattr(home, name)

        def die_or_call(*args):
            with contextlib.suppress(FileExistsError):
                os.mkdir(mark)
                os._exit(1)
            return function(*args)

        setattr(home, name, die_or_call)

    return patch


def test_a_worker_may_die_halfway_through_a_file(client, models, inputs, tmp_path):
    client.run(die_once_in("scoring_labels", "_format", str(tmp_path / "died")))
    score_files(models[1], inputs, tmp_path / "local")
    score_files(models[1], inputs, tmp_path / "cluster", scheduler=client.scheduler.address)
    assert (tmp_path / "died").exists()
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")


def test_a_cluster_filters_to_the_local_bytes_though_a_worker_dies(
    client, models, inputs, tmp_path
):
    inputs.append(tmp_path / "d.jsonl.zst")
    with xopen(inputs[-1], "wb", threads=0) as file:
        file.write(inputs[1].read_bytes())
    client.wait_for_workers(2)
    client.run(die_once_in("filtering.job", "KeptRows", str(tmp_path / "died")))
    cut, address = {"keep": "refund", "top": 0.2}, client.scheduler.address
    filter_corpus(models[0], inputs, tmp_path / "local", threads=3, **cut)
    filter_corpus(models[0], inputs, tmp_path / "cluster", scheduler=address, **cut)
    assert (tmp_path / "died").exists()
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")
