"""datatrove's side of `benchmarks.filtering`: FOLDER THRESHOLD WORKERS."""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.filters import FastTextClassifierFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

if __name__ == "__main__":
    folder, threshold, workers = sys.argv[1], float(sys.argv[2]), int(sys.argv[3])
    pipeline = [
        JsonlReader(f"{folder}/shards"),
        FastTextClassifierFilter(f"{folder}/model.bin", ("hq", threshold), newline_replacement=" "),
        JsonlWriter(f"{folder}/datatrove/kept", compression="zstd"),
    ]
    # One task for each worker, so that each loads the model once.
    logs = f"{folder}/datatrove/logs"
    LocalPipelineExecutor(pipeline, tasks=workers, workers=workers, logging_dir=logs).run()
