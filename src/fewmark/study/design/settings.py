"""The user's choices for a study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from pathlib import Path

from fewmark.data.cohort import SMALLEST_CLASS
from fewmark.errors import FewmarkError
from fewmark.model.calls import MIN_CONFIDENCE, check_confidence
from fewmark.steps.settings import require_number
from fewmark.study.design.clinical_options import check_share

#: `COLUMN=VALUE[,VALUE]`, several of these, or a mapping from column to value or values.
Conditions = str | Sequence[str] | Mapping[str, object] | None
#: `NEW=OLD[,OLD]`, several of these, or a mapping from a new class to its old class or classes.
Merges = str | Sequence[str] | Mapping[str, str | Iterable[str]] | None


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `discover` and `compare` that shape the study; each is a command-line option too."""

    panel_size: int | None = None
    max_panel_size: int | None = None
    where: Conditions = None
    test: Conditions | float = None
    group: str | None = None
    batch: str | None = None
    family: str | None = None
    positive: str | None = None
    folds: int | None = None
    fold_column: str | None = None
    repeats: int = 1
    include: str | Path | Iterable[str] | None = None
    exclude: str | Path | Iterable[str] | None = None
    min_class_size: int | None = None
    min_confidence: float = MIN_CONFIDENCE
    published_protocol: bool = False
    permutations: int = 0
    seed: int = 0
    specificity: float | None = None
    prevalence: float | None = None
    covariates: Sequence[str] = ()
    reference: str | Sequence[str] | None = None
    survival: Sequence[str] = ()
    study: str | None = None
    merge: Merges = None
    published_index: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        for name in ("panel_size", "max_panel_size"):
            require_number(self, name, 1, whole=True, also=[None])
        require_number(self, "folds", 2, 1000, whole=True, also=[None])
        require_number(self, "repeats", 1, 100, whole=True)
        require_number(self, "min_class_size", SMALLEST_CLASS, whole=True, also=[None])
        require_number(self, "permutations", 0, 10_000, whole=True)
        require_number(self, "seed", 0, whole=True)
        for name in ("group", "batch", "family", "fold_column", "study"):
            if not isinstance(getattr(self, name), str | None):
                raise FewmarkError(f"{name} must be the name of a column of the sample sheet. Add the values to it.")
        if self.test_share is not None and not 0 < self.test_share < 1:
            raise FewmarkError("--test takes a share between 0 and 1, such as 0.25, 25% or 9/35, or COLUMN=VALUE.")
        check_confidence(self.min_confidence)
        check_share("--specificity", self.specificity, "0.95")
        check_share("--prevalence", self.prevalence, "0.01")
        given = {name for name, value in vars(self).items() if value} - ({"repeats"} if self.repeats == 1 else set())
        for first, second in _EXCLUSIVE:
            if first in given and second in given:
                options = f"--{first} and --{second}".replace("_", "-")
                raise FewmarkError(f"{options} cannot be used together. Leave one out.")

    @property
    def test_share(self) -> float | None:
        """The share of samples that --test draws at random, if it gives one rather than conditions."""
        given = self.test[0] if isinstance(self.test, list | tuple) and len(self.test) == 1 else self.test
        if isinstance(given, Real):
            return float(given)
        if not isinstance(given, str) or not given or "=" in given:
            return None
        try:
            return float(Fraction(given.strip().removesuffix("%"))) / (100 if "%" in given else 1)
        except (ValueError, ZeroDivisionError):
            raise FewmarkError(f"--test '{given}' is neither COLUMN=VALUE nor a share, such as 0.25 or 9/35.") from None

    @property
    def test_conditions(self) -> Conditions:
        """The conditions that --test gives, if it gives no share."""
        return None if isinstance(self.test, int | float) or self.test_share is not None else self.test


_EXCLUSIVE = (
    ("panel_size", "max_panel_size"),
    ("folds", "fold_column"),
    ("repeats", "fold_column"),
    ("test", "folds"),
    ("test", "fold_column"),
    ("test", "repeats"),
    ("study", "folds"),
    ("study", "fold_column"),
    ("study", "repeats"),
)
