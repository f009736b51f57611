"""The app on a scorer that a Python program has made."""

from dataclasses import dataclass, field

from fasttext_engine.search import Scorer
from fasttext_explorer.app import ExplorerApp
from fasttext_explorer.workspace.decoder_run import DecoderRun
from fasttext_explorer.workspace.opening import Request
from fasttext_explorer.workspace.run import ModelRun


@dataclass(frozen=True)
class _Loaded(Request):
    scorer: Scorer = field(kw_only=True)

    def open_models(self) -> list[ModelRun]:
        return [DecoderRun.opened(self.scorer, self.models[0], None, None)]


def scorer_app(scorer: Scorer) -> ExplorerApp:
    """Return an app whose `run()` opens the Beam view on `scorer`."""
    return ExplorerApp(_Loaded((type(scorer).__name__,), scorer=scorer))
