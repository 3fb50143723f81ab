"""A finished nested study, from which every table is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fewmark.model.signature import Signature
from fewmark.study.design.design import Design
from fewmark.study.search.held_out import HeldOut, held_out, signature_of
from fewmark.study.search.pipeline import Chain
from fewmark.study.search.study import Candidate, NestFit, Study


@dataclass(eq=False)
class Outcome:
    """`outer` gives the held-out scores and `final` the saved models. With --test they are the same nest."""

    design: Design
    study: Study
    outer: Sequence[NestFit]
    final: NestFit
    _held_out: dict[Candidate, HeldOut] = field(default_factory=dict)

    @classmethod
    def of(cls, design: Design, study: Study) -> "Outcome":
        nests, final = design.nests()
        fits = study.run(list(dict.fromkeys([*nests, final])), every_candidate=True)
        return cls(design, study, fits[: len(nests)], fits[-1])

    @property
    def is_cross_validated(self) -> bool:
        return not self.design.is_test.any()

    @cached_property
    def headline(self) -> HeldOut:
        """The whole procedure's predictions: each fold chose its own candidate."""
        return held_out(self.design, self.outer)

    def held_out(self, candidate: Candidate) -> HeldOut:
        if candidate not in self._held_out:
            self._held_out[candidate] = held_out(self.design, self.outer, [candidate] * len(self.outer))
        return self._held_out[candidate]

    def signature(self, candidate: Candidate) -> Signature:
        return signature_of(self.design, self.final, candidate)

    def final_chain(self, candidate: Candidate) -> Chain:
        return self.study.chains[self.final.nest.outer.key, candidate[0]]


def name_of(candidate: Candidate) -> str:
    return f"{candidate[0].name}-{candidate[1]}"
