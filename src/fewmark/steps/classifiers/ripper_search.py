"""RIPPER for one class against the rest: grow, prune, optimise and delete rules by description length."""

from dataclasses import dataclass
from math import log2
from typing import NamedTuple

import numpy as np

from fewmark.arrays import Array, Floats
from fewmark.kernels.ripper import best_condition, cut_beyond, tie_spans
from fewmark.steps.rules import Condition

_SURPLUS_BITS = 64  # how far the description may outgrow its shortest before no more rules are added


class SortedColumns:
    """The training matrix, sorted once for every search."""

    def __init__(self, X: Floats) -> None:
        self.values = np.array(X.T, order="C")
        self.order = np.argsort(self.values, axis=1).astype(np.uint32)
        self.spans, n_distinct = tie_spans(self.values, self.order)
        self.n_conditions = 2 * n_distinct

    def holds(self, condition: Condition) -> Array:
        return condition.holds(self.values.T)


class Draft(NamedTuple):
    """A rule's conditions, and a mask of all the training rows that meet them."""

    conditions: tuple[Condition, ...]
    matches: Array


def subset_bits(total: float, chosen: float, share: float) -> float:
    """The bits that name `chosen` of `total` items, when `share` of them are expected."""
    share = min(max(share, 1e-12), 1 - 1e-12)
    return -chosen * log2(share) - (total - chosen) * log2(1 - share)


def rule_bits(n_conditions: int, n_possible: int) -> float:
    """Halved, as the conditions are taken to be redundant."""
    if n_conditions == 0:
        return 0.0
    length = log2(n_conditions) + (2 * log2(log2(n_conditions)) if n_conditions > 1 else 0)
    return (length + subset_bits(n_possible, n_conditions, n_conditions / n_possible)) / 2


def error_bits(covered: int, uncovered: int, false_positives: int, false_negatives: int, share: float) -> float:
    """The bits that name the rows that the rules get wrong; `share` of the errors should be false positives."""
    errors = false_positives + false_negatives
    if covered > uncovered:
        inside, outside = share * errors / covered, false_negatives / max(uncovered, 1)
    else:
        inside, outside = false_positives / max(covered, 1), (1 - share) * errors / uncovered
    return (
        log2(covered + uncovered + 1)
        + subset_bits(covered, false_positives, inside)
        + subset_bits(uncovered, false_negatives, outside)
    )


def _count(mask: Array) -> int:
    return int(np.count_nonzero(mask))


@dataclass
class ClassSearch:
    """The search for one class's rules among `rows`. Sets of rows are masks over the whole training set.

    `share` is the class's share of itself and all later classes.
    """

    columns: SortedColumns
    rows: Array
    positive: Array
    share: float
    n_folds: int
    min_support: int
    rng: np.random.Generator

    def run(self, n_optimisations: int) -> list[Draft]:
        rules = self._cover([])
        for _ in range(n_optimisations):
            for position in range(len(rules)):
                rules[position] = self._best_variant(rules, position)
            rules = self._reduce(self._cover(rules))
        return rules

    def _left_by(self, rules: list[Draft], rows: Array) -> Array:
        for rule in rules:
            rows = rows & ~rule.matches
        return rows

    def _split(self, rows: Array) -> tuple[Array, Array]:
        """Rows to grow on, and one stratified fold to prune on."""
        pruning = np.zeros(len(rows), bool)
        for stratum in (rows & self.positive, rows & ~self.positive):
            members = stratum.nonzero()[0]
            self.rng.shuffle(members)
            pruning[members[: len(members) // self.n_folds]] = True
        return rows & ~pruning, pruning

    def _grow(self, start: tuple[Condition, ...], rows: Array) -> list[Draft]:
        """`start` with conditions added while they gain, as all its prefixes from the empty one."""
        columns, prefixes = self.columns, [Draft((), np.ones(len(rows), bool))]

        def extend(condition: Condition) -> None:
            conditions, matches = prefixes[-1]
            prefixes.append(Draft((*conditions, condition), matches & columns.holds(condition)))

        for condition in start:
            extend(condition)
        while True:
            covered = rows & prefixes[-1].matches
            feature, above, edge, hits = best_condition(columns.order, columns.spans, covered, self.positive)
            if feature < 0 or hits < self.min_support:
                return prefixes
            threshold = cut_beyond(columns.values[feature], covered, edge, above)
            extend(Condition(feature, ">" if above else "<=", threshold))

    def _prune(self, prefixes: list[Draft], rows: Array, *, by_accuracy: bool) -> Draft:
        """The prefix that does best on `rows`, the shortest of equals; the empty one must be strictly beaten."""
        n_rows, n_positive = _count(rows), _count(rows & self.positive)
        if n_rows == 0:
            return prefixes[-1]

        def worth(prefix: Draft) -> float:
            size, hits = self._tally(prefix, rows)
            if by_accuracy and prefix.conditions:
                return (hits + (n_rows - n_positive) - (size - hits)) / n_rows
            return (hits + 1) / (size + 2)

        return max(prefixes, key=worth)

    def _tally(self, rule: Draft, rows: Array) -> tuple[int, int]:
        covered = rows & rule.matches
        return _count(covered), _count(covered & self.positive)

    def _tallies(self, rules: list[Draft]) -> list[tuple[int, int]]:
        """The rows, and the positive rows, that each rule is the first to match."""
        tallies, rows = [], self.rows
        for rule in rules:
            tallies.append(self._tally(rule, rows))
            rows = rows & ~rule.matches
        return tallies

    def _bits(self, rules: list[Draft], tallies: list[tuple[int, int]]) -> float:
        """The description length of the rules and their errors."""
        size, hits = sum(size for size, _ in tallies), sum(hits for _, hits in tallies)
        n_rows, n_positive = _count(self.rows), _count(self.rows & self.positive)
        theory = sum(rule_bits(len(rule.conditions), self.columns.n_conditions) for rule in rules)
        return theory + error_bits(size, n_rows - size, size - hits, n_positive - hits, self.share)

    def _cover(self, rules: list[Draft]) -> list[Draft]:
        """Add rules while positive rows are left, and the new rule is more often right than wrong."""
        rules, tallies, rows = list(rules), self._tallies(rules), self._left_by(rules, self.rows)
        shortest = self._bits(rules, tallies)
        while (rows & self.positive).any():
            growing, pruning = self._split(rows)
            rule = self._prune(self._grow((), growing), pruning, by_accuracy=False)
            size, hits = self._tally(rule, rows)
            bits = self._bits([*rules, rule], [*tallies, (size, hits)])
            if bits > shortest + _SURPLUS_BITS or 2 * hits <= size:
                break
            rules.append(rule)
            tallies.append((size, hits))
            shortest, rows = min(shortest, bits), rows & ~rule.matches
        return rules

    def _best_variant(self, rules: list[Draft], position: int) -> Draft:
        """The rule as it is, revised or replaced: whichever leaves the shortest description."""
        earlier, present, later = rules[:position], rules[position], rules[position + 1 :]
        rows = self._left_by(earlier, self.rows)
        if not (rows & self.positive).any() or not (rows & present.matches).any():
            return present
        growing, pruning = self._split(rows)
        pruning = self._left_by(later, pruning)
        revision, replacement = (
            self._prune(self._grow(start, growing), pruning, by_accuracy=True) for start in (present.conditions, ())
        )

        def bits(variant: Draft) -> float:
            return self._after_deleting([*earlier, variant, *later], range(position + 1, len(rules)))[1]

        return min((present, revision, replacement), key=bits)

    def _after_deleting(self, rules: list[Draft], positions: range) -> tuple[list[Draft], float]:
        """Try each position in turn, and delete a rule that saves no bits or is wrong half of the time.

        As in JRip, a deleted rule's rows count as uncovered, even if a later rule matches them.
        """
        tallies, kept = self._tallies(rules), list(range(len(rules)))
        bits = self._bits(rules, tallies)
        for position in positions:
            others = [other for other in kept if other != position]
            without = self._bits([rules[other] for other in others], [tallies[other] for other in others])
            size, hits = tallies[position]
            if without <= bits or 2 * hits <= size:
                kept, bits = others, without
        return [rules[position] for position in kept], bits

    def _reduce(self, rules: list[Draft]) -> list[Draft]:
        return self._after_deleting(rules, range(len(rules) - 1, -1, -1))[0]
