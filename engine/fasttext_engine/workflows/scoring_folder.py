"""The folder of outputs: what each is called, and whether an earlier run's can be kept.

Each output has a receipt that says what made it. An output is set aside before its receipt
changes, so wherever a run is killed, every output in place matches its receipt.

Runs may overlap, and shared disks may have no locks. The run that wrote the receipt last has the
output: a job checks its receipt before and after it puts its output in place.
"""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.storage import urls
from fasttext_engine.workflows.scoring_job import Options, OutputJob, Stamped
from fasttext_engine.workflows.scoring_receipt import Receipt, read_receipt

RECEIPTS = ".receipts"
VERSION = 1  # of the outputs' format
# Other options are recorded when they are set, so that a new one outdates no output.
ALWAYS_RECORDED = ("k", "threshold", "text_column", "id_column")


@dataclass(frozen=True, slots=True)
class Naming:
    command: str
    suffix: str  # added to the input's name
    long_name: str  # for an input whose name is taken
    receipts: str  # their folder


LABELS = Naming("score", ".labels.jsonl", "{parent}-{name}.{mark}", RECEIPTS)
KEPT = Naming("filter", "", "{parent}-{mark}-{name}", f"{RECEIPTS}/.kept")


def digest_of(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


class Folder:
    def __init__(self, path: Path, model: Stamped, naming: Naming) -> None:
        urls.require_folder(path)
        self.path, self.naming = path, naming
        with open(model.path, "rb") as file:
            self.model_digest = hashlib.file_digest(file, "sha256").hexdigest()
        model.check()

    def outputs_for(self, inputs: dict[Path, str]) -> list[Path]:
        """Name each output after its input, adding where that is if another has the same name."""
        shared = Counter(name.casefold() for name in inputs.values())
        outputs = [
            self._output_for(path, name, shared[name.casefold()] > 1)
            for path, name in inputs.items()
        ]
        if both := set(map(str, inputs)) & set(map(str, outputs)):
            raise InputError(
                f"{min(both)} would be both an input and an output. Use another folder."
            )
        for output in outputs:
            if output.exists() and not self._receipt_path(output).exists():
                raise InputError(
                    f"{output} exists, and there is no record that `{self.naming.command}` wrote "
                    "it. Move it, or use another folder."
                )
        return outputs

    def _output_for(self, path: Path, name: str, is_shared: bool) -> Path:
        origin, suffix = self._origin(path), self.naming.suffix
        short = self.path / f"{name}{suffix}"
        parts = {"parent": path.parent.name[:40], "name": name.rpartition("/")[2]}
        long = short.with_name(
            self.naming.long_name.format(**parts, mark=digest_of(origin)[:8]) + suffix
        )
        owner = read_receipt(self._receipt_path(short)).get("input")
        is_free = owner is None and not is_shared and not read_receipt(self._receipt_path(long))
        return short if owner == origin or is_free else long

    def facts_of(self, file: Stamped, options: Options) -> dict[str, Any]:
        """Return all that decides what is made of an input."""
        return {
            "version": VERSION,
            "input": self._origin(file.path),
            "size": file.size,
            "modified": file.modified,
            "changed": file.changed,
            "model_sha256": self.model_digest,
            **{
                name: value
                for name, value in asdict(options).items()
                if name in ALWAYS_RECORDED or value != getattr(Options(), name)
            },
        }

    def receipt_for(self, output: Path, facts: dict[str, Any]) -> Receipt:
        return Receipt(self._receipt_path(output), facts)

    def begin(self, jobs: Sequence[OutputJob]) -> list[OutputJob]:
        """Claim the outputs that are missing or out of date, and return their jobs.

        An outdated output is set aside, and deleted only once a new one replaces it.
        """
        missing = [job for job in jobs if not (job.output.is_file() and job.receipt.is_in_place())]
        for folder in {path.parent for job in missing for path in (job.output, job.receipt.path)}:
            urls.make_folder(folder)
        for job in missing:
            if not job.receipt.is_in_place():
                self._set_aside(job.output)
                job.receipt.write()
                self._set_aside(job.output)  # an earlier run's job may have ended just now
        return missing

    def _set_aside(self, output: Path) -> None:
        if output.is_file():
            with suppress(FileNotFoundError):
                urls.move(output, self._outdated(output))

    def tidy(self, finished: list[Path]) -> None:
        """Delete what the finished outputs replace, and what killed workers left of them."""
        remove_leftovers([*finished, *map(self._receipt_path, finished)])
        for output in finished:
            self._outdated(output).unlink(missing_ok=True)

    def _origin(self, path: Path) -> str:
        if urls.is_url(path):
            return f"sha256:{digest_of(str(path))}"  # a URL may hold a password or a signature
        if not urls.is_url(self.path):
            with suppress(ValueError):  # on another of Windows' drives
                return os.path.relpath(path, self.path)
        return str(path)

    def _receipt_path(self, output: Path) -> Path:
        name = "/".join(output.relative_to(self.path).parts).removesuffix(self.naming.suffix)
        return self.path / self.naming.receipts / f"{name}.json"

    def _outdated(self, output: Path) -> Path:
        return output.with_name(f"{output.name}.outdated")


def remove_leftovers(paths: Iterable[Path]) -> None:
    """Each folder is listed only once."""
    names = defaultdict(list)
    for path in paths:
        names[path.parent].append(path.name)
    for folder in names:
        urls.remove_leftovers(folder, names[folder])
