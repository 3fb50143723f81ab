"""The changes of scale that can be undone exactly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Array, Floats
from fewmark.data.scales import Scale

BETA_SLACK = 0.25  # a batch correction can push beta values this far outside 0 to 1
LARGEST_M = 25
_BASES = {"2": 2.0, "e": np.e, "10": 10.0}


@dataclass(frozen=True)
class Conversion:
    """A way from another scale to the training scale.

    Attributes
    ----------
    name : str
        What the sample holds before the change, for messages.
    source : str
        The scale that a user would state for such values.
    change : callable
        Takes such values, and returns them on the training scale.
    formula : str
        The same change of ``{x}``, for an exported model. Only conversions to logs and linear values need one.
    """

    name: str
    source: Scale
    change: Callable[[Floats], Floats]
    formula: str = ""

    def apply(self, values: Floats) -> Floats:
        """Convert the values.

        Parameters
        ----------
        values : ndarray of shape (n_samples, n_features)
            Values on the other scale.

        Returns
        -------
        ndarray of float32
            NaN where a value is missing, or cannot be on that scale.
        """
        with np.errstate(all="ignore"):
            changed = self.change(values.astype(np.float64)).astype(np.float32)
        return np.where(np.isfinite(changed), changed, np.float32("nan"))


def could_be_betas(values: Floats) -> Array:
    """Tell which values lie in or near 0 to 1.

    Parameters
    ----------
    values : ndarray
        Any values.

    Returns
    -------
    ndarray of bool
        False for a missing value.
    """
    return np.abs(values - 0.5) <= 0.5 + BETA_SLACK


def _percent_to_beta(values: Floats) -> Floats:
    # A correction can leave a percentage below zero, but small values on both sides of it are M-values.
    are_m_values = np.asarray((values < 0).any(axis=1) & ~(values > LARGEST_M).any(axis=1))
    return np.where(could_be_betas(values / 100) & ~are_m_values[:, None], values / 100, np.nan)


def _beta_to_percent(values: Floats) -> Floats:
    return np.where(np.abs(values - 0.5) <= 0.5, 100 * values, np.nan)


def _m_to_beta(values: Floats) -> Floats:
    return np.where(np.abs(values) <= LARGEST_M, 1 / (1 + np.exp2(-values)), np.nan)


def _beta_to_m(values: Floats) -> Floats:
    betas = np.where(np.abs(values - 0.5) <= 0.5, values.clip(1e-6, 1 - 1e-6), np.nan)
    return np.log2(betas / (1 - betas))


def _times(name: str, source: Scale, factor: float) -> Conversion:
    return Conversion(name, source, lambda values: values * factor, f"{{x}} * {float(factor)}")


def _log(base: str, added: int) -> Conversion:
    name = f"unlogged values (log base {base}{' of x + 1' * added} in training)"
    formula = f"ln({{x}} + {added}) / ln({_BASES[base]})"
    return Conversion(name, "linear", lambda values: np.log(values + added) / np.log(_BASES[base]), formula)


def _power(base: str, added: int) -> Conversion:
    name = f"logs to base {base}{' of x + 1' * added}"
    return Conversion(name, "log", lambda values: _BASES[base] ** values - added, f"{_BASES[base]} ** {{x}} - {added}")


FROM_PERCENT = Conversion("percentages", "beta", _percent_to_beta)
FROM_M_VALUES = Conversion("M-values", "log", _m_to_beta)
_IF_BETA = "where(abs({{x}} - 0.5) <= 0.5, {}, blank)"
_M_VALUE = "-ln(1 / smaller(larger({x}, 0.000001), 0.999999) - 1) / ln(2)"
FROM_BETAS = Conversion("beta values", "beta", _beta_to_m, _IF_BETA.format(_M_VALUE))
_TO_PERCENT = Conversion("beta values", "beta", _beta_to_percent, _IF_BETA.format("100 * {x}"))
_OTHER_BASES = [
    _times(f"logs to base {given} (base {trained} in training)", "log", np.log(_BASES[given]) / np.log(_BASES[trained]))
    for given in _BASES
    for trained in _BASES
    if given != trained and "2" in (given, trained)  # between e and 10 is rare, and too like halving or doubling
]
_POWERS = [_power(base, added) for base in _BASES for added in (0, 1)]

#: For each training scale, the conversions that lead to it.
CONVERSIONS: dict[Scale, list[Conversion]] = {
    "beta": [FROM_PERCENT, FROM_M_VALUES],
    "log": [*_OTHER_BASES, *(_log(base, added) for base in _BASES for added in (0, 1)), FROM_BETAS],
    "linear": [*_POWERS, _TO_PERCENT],  # format 1 took percentages as linear
    "counts": _POWERS,
}
