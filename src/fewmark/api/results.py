"""What a command found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from fewmark.data.results import MODEL, SUMMARY, read_results, write_results
from fewmark.errors import FewmarkError
from fewmark.report.background import ReportWriter

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fewmark.model.signature import Signature


@dataclass(repr=False)
class Results:
    """What a command found: its headline figures, tables, figures and models. A notebook shows its report.

    Each table is also an attribute, such as `results.panel`, `results.held_out` or `results.genes`.

    Parameters
    ----------
    summary : dict
        What `summary.json` holds: the scores, warnings, settings and versions. `summary["kind"]` names the command.
    tables : mapping of str to DataFrame
        The tables, named as their files are, without `.tsv`.
    models : mapping of str to Signature, optional
        The models that are in memory, by file name. Use `model` and `all_models`, which also find saved ones.
    folder : Path, optional
        The folder that holds the results, if they were saved.

    Examples
    --------
    >>> import fewmark
    >>> results = fewmark.discover(fewmark.simulate(60, 200, 2), label="label", panel_size=3)
    >>> len(results.panel), results.summary["kind"]
    (3, 'discover')
    >>> results.plot("roc").axes[0].get_ylabel()
    'Sensitivity'
    """

    summary: dict[str, Any]
    tables: Mapping[str, pd.DataFrame]
    models: Mapping[str, "Signature"] = field(default_factory=dict)
    folder: Path | None = None

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        """Open saved results. Each table is read when it is first used.

        Parameters
        ----------
        folder : str or Path
            The output folder of a run that finished.

        Returns
        -------
        Results
            The results of that run.
        """
        return cls(*read_results(Path(folder)), folder=Path(folder))

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"These results have no '{name}'. See `.summary` and `.tables`.")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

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
        """The chosen model and every candidate's.

        Returns
        -------
        dict of str to Signature
            The models by file name, such as `model.fewmark`.
        """
        if self.models or self.folder is None:
            return dict(self.models)
        from fewmark.model.signature import Signature

        return {name: Signature.load(self.folder / name) for name in self.summary["models"]}

    @property
    def figures(self) -> dict[str, str]:
        """The name of each figure that `plot` can draw, with its title."""
        from fewmark.report.plot import charts_of

        return {name: chart.title for name, chart in charts_of(self).items()}

    def plot(self, name: str, ax: "Axes | None" = None) -> "Figure":
        """Draw one figure of the report.

        Parameters
        ----------
        name : str
            One of `figures`, such as "roc", "confusion" or "heat_map". It is also the name of the figure's files.
        ax : matplotlib.axes.Axes, optional
            The axes to draw in. Curves use them directly, and a figure of several parts is scaled to fit inside
            them. By default the figure is new, and has the size that it has in the report.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that was drawn on, which can be changed further and saved with `savefig`.
        """
        from fewmark.report.plot import plot

        return plot(self, name, ax)

    def save(self, out: str | Path) -> None:
        """Write the tables, models and report.

        Parameters
        ----------
        out : str or Path
            A new or empty folder.
        """
        from fewmark.api.out_folder import claim, refuse_other_work  # a prediction needs no lock on a folder

        with claim(Path(out)) as folder:
            if (folder.path / SUMMARY).exists():
                raise refuse_other_work(Path(out), [SUMMARY])
            with folder.draft() as draft:
                write_with_report(self, draft, ReportWriter())

    def __repr__(self) -> str:
        return f"<Results of {self.summary['kind']}: {', '.join(self.tables)}>"

    def _repr_html_(self) -> str:
        from fewmark.report.page import render

        page = render(self, with_files=self.folder is not None)
        return f'<iframe srcdoc="{escape(page)}" style="width:100%;height:720px;border:0"></iframe>'


def write_with_report(results: Results, folder: Path, report: ReportWriter) -> None:
    """Fill an empty folder. The report is drawn from the saved tables, so that drawing it again changes nothing."""
    savable = {name: model for name, model in results.all_models().items() if model.can_save}
    write_results(folder, results.summary, results.tables, savable)
    report.write(folder)
