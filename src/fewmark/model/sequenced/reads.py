"""Which samples were sequenced, so that each of their values rests on a few reads, and on how many."""

from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.scales import are_probes
from fewmark.data.view import View
from fewmark.model.scale import cohort_values
from fewmark.model.sequenced.sketch import ReadSketch

_DEEPEST_APPARENT = 20
SHARE_OF_FRACTIONS = 0.8  # of an array's values, about 15% lie as near to a simple fraction
FEWEST_FRACTIONS = 10
_JUDGED_FEATURES = 2000
_MOST_INPUTS = 50_000


def fit_read_sketch(training: View, ids: Array, y: Indices, n_classes: int) -> ReadSketch | None:
    """Sketch the classes on a model's inputs, if these are methylation values that reads could stand in for.

    Parameters
    ----------
    training : View
        The training samples' values of the inputs: beta values, or M-values of probes.
    ids : ndarray of str
        The inputs' ids.
    y : ndarray of int
        The classes, as codes from 0.
    n_classes : int
        Their number.

    Returns
    -------
    ReadSketch or None
        None also if the training values are themselves 0, 1 and simple fractions, so that new ones are no worse.
    """
    is_m_values = training.scale == "log" and are_probes(ids)
    if not (training.scale == "beta" or is_m_values) or len(ids) > _MOST_INPUTS:
        return None
    values = np.asarray(training)
    if is_m_values:
        values = 1 / (1 + np.exp2(-values.clip(-100, 100)))
    elif _are_fractions(values[:, :100].reshape(1, -1))[0]:
        return None
    return ReadSketch.fit(values, y, n_classes)


@dataclass(frozen=True)
class Reads:
    """The sequenced samples of a cohort.

    Attributes
    ----------
    rows : ndarray of shape (n_sequenced,)
        Their positions in the cohort.
    shares, depths : ndarray of shape (n_sequenced, n_inputs)
        The share of methylated reads (NaN without any), and the number of reads.
    is_guessed : ndarray of shape (n_sequenced,)
        Whether the depths were judged from the values, for want of counts.
    """

    rows: Indices
    shares: Floats
    depths: Floats
    is_guessed: Array

    @classmethod
    def of(cls, cohort: Cohort, inputs: Array) -> "Reads":
        """Find the samples that have read counts, or whose values are nearly all 0, 1 and simple fractions.

        Parameters
        ----------
        cohort : Cohort
            The new samples.
        inputs : ndarray of str
            The ids of the model's inputs.

        Returns
        -------
        Reads
        """
        view, columns = cohort.view(), cohort.features.get_indexer(inputs)
        shares = cohort_values(cohort, inputs)
        depths = cohort.origin.depth_of(cohort.samples.index, inputs)
        is_counted = cohort.samples.index.isin([] if cohort.origin.depth is None else cohort.origin.depth.index)
        spaced = np.arange(0, cohort.shape[1], max(1, cohort.shape[1] // _JUDGED_FEATURES))
        judged = view.take(np.union1d(spaced, columns[columns >= 0][:_JUDGED_FEATURES]))
        is_guessed = ~is_counted & _are_fractions(judged)
        for row in np.flatnonzero(is_guessed):
            depths[row] = np.maximum(_denominators(shares[row]), _least_depth(judged[row]))
        rows = np.flatnonzero(is_counted | is_guessed)
        return cls(rows, shares[rows], depths[rows], is_guessed[rows])


def _denominator_table() -> Floats:
    """For each thousandth from 0 to 1, the fewest reads that give it when rounded; NaN if that takes many."""
    table = np.full(1001, np.nan, np.float32)
    for depth in range(_DEEPEST_APPARENT, 0, -1):
        table[np.rint(np.arange(depth + 1) * 1000 / depth).astype(int)] = depth
    table[[330, 670]] = 3
    return table


_DENOMINATORS = _denominator_table()


def simple_thousandths() -> Indices:
    """Return the values, in thousandths, that count as simple fractions."""
    return np.flatnonzero(~np.isnan(_DENOMINATORS))


def _denominators(values: Floats) -> Floats:
    """The fewest reads that give each value; one more than the table's most for any other value."""
    is_share = (values >= 0) & (values <= 1)
    found = _DENOMINATORS[np.rint(np.where(is_share, values, 0) * 1000).astype(int)]
    return np.where(is_share & ~np.isnan(found), found, _DEEPEST_APPARENT + 1)


def _are_fractions(values: Floats) -> Array:
    """For each row, whether its values look like counts of a few reads."""
    n_measured = np.isfinite(values).sum(axis=1)
    n_simple = (_denominators(values) <= _DEEPEST_APPARENT).sum(axis=1)
    are_all_calls = ((values == 0) | (values == 1)).sum(axis=1) == n_measured
    are_most_simple = (n_simple >= SHARE_OF_FRACTIONS * n_measured) & (n_measured >= FEWEST_FRACTIONS)
    return (n_measured > 0) & (are_all_calls | are_most_simple)


def _least_depth(values: Floats) -> float:
    """A cautious depth for values such as 0, 1 and ½, which any number of reads can give: half of the others'."""
    between = values[(values > 0) & (values < 1)]
    return max(1.0, (float(np.median(_denominators(between))) - 1) / 2) if len(between) else 1.0
