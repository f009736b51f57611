"""Leaving the app, without losing a run that the user wants."""

from collections.abc import Callable

from fasttext_explorer.shell.dialogs import ChoiceDialog
from fasttext_explorer.shell.files import SAVING, Files

HEADING, STAY = "Quit", "Stay"
MOST_NAMED = 8


def ask_to_quit(files: Files, leave: Callable[[], None]) -> None:
    app = files.app
    if any(job.title == SAVING for job in app.jobs.running.values()):
        app.warn("A file is being saved. Quit when that has ended.")
        return
    at_risk = [run for run in app.state.runs if run.ready and run.path is None]
    if not at_risk or getattr(app.screen, "heading", "") == HEADING:
        leave()
        return
    saves = {f"Save {run.name} first": run for run in at_risk[::-1] if run.unsaved}
    names = ", ".join(
        f"{run.name} (still training)" if run.active else run.name for run in at_risk[-MOST_NAMED:]
    )

    def answered(answer: str) -> None:
        if answer in saves:
            files.save(saves[answer], lambda: app.call_later(app.action_quit))
        elif answer != STAY:
            leave()

    about = f"Not saved: {names}. Ctrl-Q again quits without saving."
    app.ask(ChoiceDialog(HEADING, about, [*saves, STAY, "Quit without saving"]), answered)
