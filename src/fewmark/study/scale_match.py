"""New values on the scale that a model was trained on, or a refusal."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats
from fewmark.data.cohort import Cohort
from fewmark.data.scales import LARGEST_LOG, Scale
from fewmark.data.view import View
from fewmark.errors import FewmarkError, counted
from fewmark.study.storage import storable

_ENOUGH_VALUES = 5  # with fewer, one class's ordinary values can pass for another scale
_SAMPLED_FEATURES = 500


def _sampled(view: View) -> Floats:
    return view.take(np.arange(0, view.shape[1], max(1, view.shape[1] // _SAMPLED_FEATURES)))


@storable
@dataclass(frozen=True, eq=False)
class TrainingScale:
    """What the training values looked like, in the data's units.

    Attributes
    ----------
    means, sds : of each marker.
    large_share : of all values, those too large to be logs.
    panel_always_large : whether every sample had a marker well above any log.
    """

    name: Scale
    means: Floats
    sds: Floats
    large_share: float
    panel_always_large: bool

    @classmethod
    def of(cls, everything: View, panel: Floats) -> "TrainingScale":
        frame = pd.DataFrame(panel, dtype=np.float64)
        large_share = float(np.mean(_sampled(everything) > LARGEST_LOG))
        always_large = bool((panel > 2 * LARGEST_LOG).any(axis=1).all())
        return cls(everything.scale, frame.mean().to_numpy(), frame.std().to_numpy(), large_share, always_large)

    def convert(self, inputs: Floats, panel: Floats, markers: Array, cohort: Cohort) -> tuple[Floats, str]:
        """The inputs, converted where that is exact, and a note if so. `panel` is their markers' columns."""
        others = _sampled(cohort.view().select(np.flatnonzero(~cohort.features.isin(markers))))
        values = np.c_[panel, others]
        found = cohort.scale if cohort.scale_is_stated else self._apparent(panel, others, values)
        if found == self.name or {found, self.name} == {"linear", "counts"}:
            return inputs, ""
        if (self.name, found) == ("beta", "log"):
            rows = np.ones(len(inputs), bool) if cohort.scale_is_stated else _not_betas(values)
            note = f"{cohort.source} holds M-values for {counted(int(rows.sum()), 'sample')}; they became beta values."
            return np.where(rows[:, None], 1 / (1 + np.exp2(-inputs.clip(-100, 100))), inputs), note
        if (self.name, found) == ("log", "beta") and all(marker.startswith(("cg", "ch.")) for marker in markers):
            betas = inputs.astype(np.float64).clip(1e-6, 1 - 1e-6)
            note = f"{cohort.source} holds beta values; they became M-values, as in training."
            return np.log2(betas / (1 - betas)).astype(np.float32), note
        raise FewmarkError(
            f"{cohort.source} seems to be on a {found} scale, but the model was trained on {self.name} values, and no "
            "exact conversion is known (a log's base and offset are not in the data). Put it on the training scale, "
            f"or train a pair recipe, which needs no scale. If it is on that scale, say so with --scale {self.name}."
        )

    def _apparent(self, panel: Floats, others: Floats, values: Floats) -> Scale:
        """The training scale, unless there is clear evidence of another."""
        if self.name == "beta":
            odd = values[_not_betas(values)]
            if odd.size and np.nanmin(odd) < 0 and np.nanmax(odd) < LARGEST_LOG:
                return "log"
            return "linear" if len(odd) > len(values) / 2 else "beta"  # a few odd samples are declined instead
        measured = values[np.isfinite(values)]
        if self.name == "log":
            seldom_within_unit = np.median(np.abs(self.means - 0.5) + self.sds) > 1
            if values.shape[1] >= _ENOUGH_VALUES and seldom_within_unit and measured.min() >= 0 and measured.max() <= 1:
                return "beta"
            are_large = np.mean(measured > LARGEST_LOG) > self.large_share + 0.1
            return "linear" if (are_large and _most_are_large(values)) or self._log_fits_better(panel) else "log"
        expected_large = self.large_share * np.isfinite(others).any(axis=0).sum() >= _ENOUGH_VALUES
        expected_large |= self.panel_always_large and np.isfinite(panel).any(axis=0).all()
        are_counts = self.name == "counts" and not (measured % 1).any()
        return "log" if expected_large and measured.max() < LARGEST_LOG and not are_counts else self.name

    def _log_fits_better(self, panel: Floats) -> bool:
        """Ratios are small numbers even unlogged, so only the fit to the training values can show them."""
        if panel.shape[1] < _ENOUGH_VALUES or np.nanmin(panel) <= 0:
            return False

        def misfit(values: Floats) -> float:
            squares = ((values - self.means) / np.maximum(self.sds, 1e-6)) ** 2
            return float(np.nanmedian(np.nanmean(squares[np.isfinite(squares).any(axis=1)], axis=1)))

        logged = min(misfit(log(panel)) for log in (np.log2, np.log, np.log10))
        return logged < 2 and misfit(panel) > 3 * max(logged, 1)


def _most_are_large(values: Floats) -> bool:
    return bool((values > LARGEST_LOG).any(axis=1).mean() > 0.5)


def _not_betas(values: Floats) -> Array:
    """Sample by sample; with too few values for that, all samples together."""
    outside, measured = ((values < -0.25) | (values > 1.25)).sum(axis=1), np.isfinite(values).sum(axis=1)
    return np.where(measured >= 2 * _ENOUGH_VALUES, outside > measured / 4, outside.sum() > measured.sum() / 4)
