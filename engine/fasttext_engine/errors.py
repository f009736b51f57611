"""Errors whose message is one line that a user can act on."""


class InputError(ValueError):
    """A file, text or setting that the user can fix."""


class ModelFileError(InputError):
    """A model file that is damaged, or is no model file."""


class MissingFileError(FileNotFoundError, InputError):
    """What the fastText-style calls raise, since programs written for them catch ValueError."""


class DivergedError(RuntimeError):
    """Training produced NaN or infinity."""


class MissingExtraError(ImportError):
    """A feature whose optional dependencies are not installed."""

    def __init__(self, extra: str) -> None:
        super().__init__(
            f'This needs the {extra} extra. In the project\'s folder, run: pip install ".[{extra}]"'
        )


class Notice(UserWarning):
    """Something about the data or the model that a Python user should hear."""


class Cancelled(Exception):
    """The user abandoned a piece of work."""


# What a front end reports as a message rather than as a traceback.
USER_ERRORS = (InputError, DivergedError, MissingExtraError, OSError, MemoryError)


def describe(error: BaseException) -> str:
    """Return the one line that names the cause of one of `USER_ERRORS`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}".strip()
    return str(error)


def counted(count: float, noun: str) -> str:
    """Return "1 label" or "1,200 labels", for a message."""
    number = f"{count:,.0f}" if count == int(count) else f"{count:g}"
    return f"{number} {noun}{'' if count == 1 else 's'}"
