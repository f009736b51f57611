import subprocess
import sys

import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.workflows.scoring import score_files
from fasttext_engine.workflows.scoring_job import Options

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


def test_a_worker_may_die_halfway_through_a_file(client, models, inputs, tmp_path):
    died = str(tmp_path / "died")

    def die_once():
        import contextlib
        import os

        from fasttext_engine.workflows import scoring_job

        parts = scoring_job._parts

        def half_then_die(block, ids, size):
            for part in parts(block, ids, len(ids) // 2):
                yield part
                with contextlib.suppress(FileExistsError):
                    os.mkdir(died)
                    os._exit(1)

        scoring_job._parts = half_then_die

    client.run(die_once)
    score_files(models[1], inputs, tmp_path / "local")
    score_files(models[1], inputs, tmp_path / "cluster", scheduler=client.scheduler.address)
    assert (tmp_path / "died").exists()
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")
