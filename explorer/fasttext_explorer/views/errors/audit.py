"""The page of the Errors view that audits the data."""

from textual import on

from fasttext_engine.api.calls import audit
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.workflows.audit import Audit, Leak, Repeat
from fasttext_engine.workflows.audit_suspects import Suspect
from fasttext_explorer.exports import Export
from fasttext_explorer.printouts.audit import audit_page, summary_listing
from fasttext_explorer.views.errors.page import MOST_LINES, ErrorsPage, table_of
from fasttext_explorer.views.errors.scores import ScoresView
from fasttext_explorer.views.listings import clear, fill
from fasttext_explorer.widgets.table import Table

AUDITING = "auditing"
TEXTS = Suspect, Repeat, Leak


class AuditPage(ErrorsPage):
    def __init__(self, view: ScoresView) -> None:
        super().__init__(view)
        self._audit: Audit | None = None
        self.subjects.styles.height = 8

    def redraw(self) -> None:
        data, valid, shown = self.view.run.data, self.view.run.valid, self._audit

        def work(monitor: Monitor) -> Audit:
            assert data is not None
            return audit(data, valid, label=data.prefix, top=4 * MOST_LINES, monitor=monitor)

        self._audit = self.view.need(AUDITING, work, valid, data) if data else None
        if self._audit is None:
            why = self.view.waiting_for(AUDITING, data) if data else "Press o to open the data."
            clear(self.subjects, "Audit", why)
            clear(self.details, "", "")
        elif self._audit is not shown:
            fill(self.subjects, summary_listing(self._audit))
            self.subjects.styles.height = min(len(self.subjects.items), 9) + 2
            self._show_examples()

    @on(Table.Highlighted, ".subjects")
    def _show_examples(self) -> None:
        if self.subjects.item:
            examples = self.subjects.item.examples
            are_texts = any(isinstance(item, TEXTS) for item in examples.items[:1])
            self.show_lines(examples, enter="explain" if are_texts else "")

    def text_of(self, item: object) -> str | None:
        return item.text if isinstance(item, TEXTS) else None

    @on(Table.Chosen, ".details")
    def _explain(self, event: Table.Chosen) -> None:
        if isinstance(event.item, TEXTS):
            self.view.go("explain", text=event.item.text, label=None, versus=None, held_out=False)

    def export(self) -> Export | None:
        if (found := self._audit) is None:
            return None
        suspects = found.cross_validation.suspects if found.cross_validation else ()
        page = audit_page(found, MOST_LINES // 5)
        return Export(f"Audit of {found.data}", [*page], *table_of(Suspect, suspects))
