"""The Train view."""

from fasttext_explorer.views.base import View


class TrainView(View):
    NEEDS = "model"
