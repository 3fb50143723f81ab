"""What a study chose and fitted for one split."""

from dataclasses import dataclass, field
from functools import cached_property

from fewmark.model.signature import Signature
from fewmark.study.design.splits import NestedSplit
from fewmark.study.search.candidates import Candidate, Method
from fewmark.study.search.size_curves import SizeCurve


@dataclass(eq=False)
class SplitFit:
    """One nested split's choices and models.

    Attributes
    ----------
    curves : each method's scores on the inner folds.
    sizes : each candidate's panel size, chosen on its curve.
    models : the models that were asked for, fitted on the split's training rows.
    """

    split: NestedSplit
    curves: dict[Method, SizeCurve]
    sizes: dict[Candidate, int]
    models: dict[Candidate, Signature] = field(default_factory=dict)

    def winner_of(self, recipe: str) -> Candidate:
        """A recipe's best candidate by the recipe's own metric. Of equals, the smaller wins, and then the earlier."""

        def merit(candidate: Candidate) -> tuple[float, int]:
            size = self.sizes[candidate]
            return self.curves[candidate.method].merit(candidate.method.recipe.sizes, size), -size

        return max((method.candidate for method in self.curves if method.recipe.name == recipe), key=merit)

    @cached_property
    def winner(self) -> Candidate:
        """The best of the recipes' winners. Recipes have metrics of their own, so balanced accuracy decides."""

        def merit(candidate: Candidate) -> tuple[float, int]:
            size = self.sizes[candidate]
            return self.curves[candidate.method].balanced_accuracy(size), -size

        recipes = dict.fromkeys(method.recipe.name for method in self.curves)
        return max(map(self.winner_of, recipes), key=merit)

    @property
    def model(self) -> Signature:
        """The winner's model."""
        return self.models[self.winner]
