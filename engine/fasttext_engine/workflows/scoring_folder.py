"""The folder of outputs: what each is called, and whether an earlier run's can be kept.

Each output has a receipt that says what made it. An output is set aside before its receipt
changes, so wherever a run is killed, every output in place matches its receipt.

Runs may overlap, and shared disks may have no locks. The run that wrote the receipt last has the
output: a job checks its receipt before and after it puts its output in place.
"""

import hashlib
import os
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import remove_leftovers
from fasttext_engine.workflows.scoring_job import Options, ScoringJob, Stamped
from fasttext_engine.workflows.scoring_receipt import Receipt, read_receipt

SUFFIX = ".labels.jsonl"
RECEIPTS = ".receipts"
VERSION = 1  # of the outputs' format
# Other options are recorded when they are set, so that a new one outdates no output.
ALWAYS_RECORDED = ("k", "threshold", "text_column", "id_column")


class Folder:
    def __init__(self, path: Path, model: Stamped) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. The outputs need a folder.")
        self.path, self.model = path, model
        with open(model.path, "rb") as file:
            self.model_digest = hashlib.file_digest(file, "sha256").hexdigest()
        model.check()

    def outputs_for(self, inputs: list[Path]) -> list[Path]:
        """Name each output after its input, adding where that is if another has the same name."""
        shared = Counter(path.name.casefold() for path in inputs)
        outputs = [self._output_for(path, shared[path.name.casefold()] > 1) for path in inputs]
        if both := set(inputs) & set(outputs):
            raise InputError(
                f"{min(both)} would be both an input and an output. Use another folder."
            )
        for output in outputs:
            if output.exists() and not self._receipt_path(output).exists():
                raise InputError(
                    f"{output} exists, and there is no record that `score` wrote it. "
                    "Move it, or use another folder."
                )
        return outputs

    def _output_for(self, path: Path, is_shared: bool) -> Path:
        origin = self._origin(path)
        mark = hashlib.sha256(os.fsencode(origin)).hexdigest()[:8]
        short = self.path / f"{path.name}{SUFFIX}"
        long = self.path / f"{path.parent.name[:40]}-{path.name}.{mark}{SUFFIX}"
        owner = read_receipt(self._receipt_path(short)).get("input")
        is_free = owner is None and not is_shared and not read_receipt(self._receipt_path(long))
        return short if owner == origin or is_free else long

    def job_for(self, path: Path, output: Path, options: Options) -> ScoringJob:
        stamped = Stamped.of(path)
        content = {
            "version": VERSION,
            "input": self._origin(path),
            "size": stamped.size,
            "modified": stamped.modified,
            "changed": stamped.changed,
            "model_sha256": self.model_digest,
            **{
                name: value
                for name, value in asdict(options).items()
                if name in ALWAYS_RECORDED or value != getattr(Options(), name)
            },
        }
        receipt = Receipt(self._receipt_path(output), content)
        return ScoringJob(self.model, stamped, output, options, receipt)

    def is_current(self, job: ScoringJob) -> bool:
        return job.output.is_file() and job.receipt.is_in_place()

    def begin(self, job: ScoringJob) -> None:
        """Set aside an outdated output, which is deleted only once a new one replaces it."""
        (self.path / RECEIPTS).mkdir(parents=True, exist_ok=True)
        if job.receipt.is_in_place():
            return
        self._set_aside(job.output)
        job.receipt.write()
        self._set_aside(job.output)  # an earlier run's job may have ended just now

    def _set_aside(self, output: Path) -> None:
        if output.is_file():
            with suppress(FileNotFoundError):
                output.replace(self._outdated(output))

    def tidy(self, finished: list[Path]) -> None:
        """Delete what the finished outputs replace, and what killed workers left of them."""
        remove_leftovers(self.path, [output.name for output in finished])
        remove_leftovers(self.path / RECEIPTS, [self._receipt_path(each).name for each in finished])
        for output in finished:
            self._outdated(output).unlink(missing_ok=True)

    def _origin(self, path: Path) -> str:
        with suppress(ValueError):  # on another of Windows' drives
            return os.path.relpath(path, self.path)
        return str(path)

    def _receipt_path(self, output: Path) -> Path:
        return self.path / RECEIPTS / f"{output.name.removesuffix(SUFFIX)}.json"

    def _outdated(self, output: Path) -> Path:
        return output.with_name(f"{output.name}.outdated")
