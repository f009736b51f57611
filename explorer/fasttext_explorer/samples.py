"""Where the bundled sample files are."""

from pathlib import Path


def sample_path(name: str) -> Path:
    package = Path(__file__).parent
    installed = package / "sample_data"
    return (installed if installed.is_dir() else package.parents[1] / "sample_data") / name
