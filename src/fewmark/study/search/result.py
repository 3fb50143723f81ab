"""A finished nested study, from which every table is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fewmark.study.design.design import Design
from fewmark.study.search.candidates import Candidate, Method
from fewmark.study.search.held_out import HeldOut, held_out
from fewmark.study.search.pipeline import FittedPipeline
from fewmark.study.search.split_fit import SplitFit
from fewmark.study.search.study import Study


@dataclass(eq=False)
class StudyResult:
    """The `outer` fits give the held-out scores, and the `final` one the saved models. With --test they are one."""

    design: Design
    study: Study
    outer: Sequence[SplitFit]
    final: SplitFit
    _held_out: dict[Candidate, HeldOut] = field(default_factory=dict)

    @classmethod
    def of(cls, design: Design, study: Study) -> "StudyResult":
        """Run the study on all the design's splits."""
        outer, final = design.splits()
        fits = study.run(list(dict.fromkeys([*outer, final])), every_candidate=True)
        return cls(design, study, fits[: len(outer)], fits[-1])

    @property
    def is_cross_validated(self) -> bool:
        return not self.design.is_test.any()

    @cached_property
    def headline(self) -> HeldOut:
        """The whole procedure's predictions, in which each fold chose its own candidate."""
        return held_out(self.design, self.outer)

    def held_out(self, candidate: Candidate) -> HeldOut:
        """The predictions if every fold uses this candidate."""
        if candidate not in self._held_out:
            models = [fit.models[candidate] for fit in self.outer]
            self._held_out[candidate] = held_out(self.design, self.outer, models)
        return self._held_out[candidate]

    def final_pipeline(self, method: Method) -> FittedPipeline:
        """A method's steps, fitted on all training samples."""
        return self.study.pipeline(self.final.split.outer, method)
