"""Results as a Python user meets them."""

from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fewmark.api.out_folder import claim, refuse_other_work
from fewmark.data import results as saved
from fewmark.data.results import MODEL
from fewmark.errors import FewmarkError

if TYPE_CHECKING:
    from fewmark.model.signature import Signature


class Results(saved.Results):
    """What a command found: `summary`, `tables` and, after `discover`, `model`. A notebook shows its report.

    Each table is also an attribute: `results.panel`, `results.held_out`, `results.genes`.
    """

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"These results have no '{name}'. See `.summary` and `.tables`.")
        return self.tables[name]

    @property
    def model(self) -> "Signature":
        """The model with the chosen panel, fitted on all training samples."""
        from fewmark.model.signature import Signature

        if MODEL in self.models:
            return self.models[MODEL]
        if self.folder is None or not (self.folder / MODEL).exists():
            raise FewmarkError("These results hold no model.")
        return Signature.load(self.folder / MODEL)

    def all_models(self) -> dict[str, "Signature"]:
        """The chosen model and every candidate's, by file name."""
        if self.models or self.folder is None:
            return dict(self.models)
        from fewmark.model.signature import Signature

        return {name: Signature.load(self.folder / name) for name in self.summary["models"]}

    def save(self, out: str | Path) -> None:
        """Write the tables, models and report to a new or empty folder."""
        with claim(Path(out)) as folder:
            if (folder.path / saved.SUMMARY).exists():
                raise refuse_other_work(Path(out), [saved.SUMMARY])
            with folder.draft() as draft:
                self.write_with_report(draft)

    def write_with_report(self, folder: Path) -> None:
        from fewmark.report.page import write_report

        savable = {name: model for name, model in self.all_models().items() if model.can_save}
        saved.Results(self.summary, self.tables, savable).write(folder)
        write_report(saved.Results.read(folder), folder)

    def __repr__(self) -> str:
        return f"<Results of {self.summary['kind']}: {', '.join(self.tables)}>"

    def _repr_html_(self) -> str:
        from fewmark.report.page import render

        return f'<iframe srcdoc="{escape(render(self))}" style="width:100%;height:720px;border:0"></iframe>'
