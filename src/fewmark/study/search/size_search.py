"""The choice of a panel size from one nest's inner scores."""

from dataclasses import dataclass, field

import numpy as np

from fewmark.arrays import Indices
from fewmark.metrics.metrics import METRICS
from fewmark.recipes.size_rule import Choice, Judged, SizeRule
from fewmark.study.search.size_curves import Curve, PooledCurve


@dataclass(frozen=True, eq=False)
class Pick:
    """A chosen size, with its inner merit by the recipe's metric and its inner balanced accuracy."""

    size: int
    merit: float
    balanced_accuracy: float
    inner: PooledCurve


@dataclass(eq=False)
class SizeSearch:
    """`y` holds the labels of `inner`'s rows."""

    rule: SizeRule
    inner: PooledCurve
    y: Indices
    sizes: Indices
    judged: dict[int, Judged] = field(default_factory=dict)

    def sizes_to_refine(self) -> Indices:
        return self.rule.between(self.sizes, self.picks()[self.rule.choose].size)

    def extend(self, sizes: Indices, curves: list[Curve]) -> None:
        """Add sizes, given a curve of them for each part of `inner`."""
        parts = zip(self.inner.parts, curves, strict=True)
        self.inner = PooledCurve([(curve.joined(more), rows) for (curve, rows), more in parts])
        self.sizes = np.union1d(self.sizes, sizes)

    def picks(self) -> dict[Choice, Pick]:
        no_choice = self.rule.fixed or not self.inner.n_markers(self.sizes[-1]).any()
        sizes = (self.sizes[-1:] if no_choice else self.inner.informative(self.sizes)).tolist()
        n_samples, judged = len(np.unique(self.inner.rows)), self.judged
        for size in set(sizes) - judged.keys():
            judged[size] = self.rule.judge(self.y, self.inner.probabilities(size), n_samples)
        best = max(sizes, key=lambda size: judged[size].merit)
        compact = next(size for size in sizes if self.rule.is_near(judged[size], judged[best], self.y, n_samples))
        return {"best": self._pick(best), "compact": self._pick(compact)}

    def _pick(self, size: int) -> Pick:
        accuracy = METRICS["balanced_accuracy"](self.y, self.inner.probabilities(size))
        return Pick(size, self.judged[size].merit, accuracy, self.inner)
