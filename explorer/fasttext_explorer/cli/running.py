"""Running the app so that, however it ends, no run is lost unless the user discarded it."""

import os
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from fasttext_engine.errors import USER_ERRORS, describe
from fasttext_explorer.cli.keeping import keep_unsaved, stem_of
from fasttext_explorer.cli.output import note
from fasttext_explorer.cli.signals import Interruption, interruptible
from fasttext_explorer.workspace.run import TURN_SECONDS, ModelRun

if TYPE_CHECKING:
    from fasttext_explorer.app import ExplorerApp

SWITCH_SECONDS = 0.001  # how soon a compiling thread yields the GIL to the UI thread
_keeping = threading.Lock()


def run_app(app: "ExplorerApp") -> None:
    sys.setswitchinterval(SWITCH_SECONDS)
    with interruptible() as interruption:
        interruption.react = threading.Thread(target=_end, args=(app, interruption)).start
        try:
            app.run()
        finally:
            _keep_runs(app)


def _end(app: "ExplorerApp", interruption: Interruption) -> None:
    if not interruption.lost_terminal:
        with suppress(RuntimeError):  # it has ended already
            app.call_from_thread(app.exit)
        return
    # With its terminal gone, Textual may wait for ever to draw, and there is nothing to restore.
    for run in app.state.runs:
        run.stop()
    _keep_runs(app)
    assert interruption.number is not None
    os._exit(128 + interruption.number)


def _keep_runs(app: "ExplorerApp") -> None:
    with _keeping:
        while any(run.active and run.monitor.stopped for run in app.state.runs):
            time.sleep(TURN_SECONDS)
        for run in app.unsaved_runs():
            try:
                message = f"Kept an unsaved run as {keep_unsaved(run.save, _name(run), run.suffix)}"
            except USER_ERRORS as error:
                message = f"error: An unsaved run is lost. {describe(error)}"
            with suppress(OSError):  # nobody is left to read it
                note(message)


def _name(run: ModelRun) -> str:
    data = stem_of(run.data.name) if run.data else "model"
    name = f"{data}-run{run.number}"
    return f"{name}-interrupted" if run.stage == "stopped" else name
