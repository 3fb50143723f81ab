import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from fewmark.steps.rules import Condition, Rule, first_match, merge_bounds, rules_table, threshold_between

floats = st.floats(width=32, allow_nan=False, allow_infinity=False)
conditions = st.builds(Condition, st.integers(0, 1), st.sampled_from(["<=", ">"]), st.integers(0, 4).map(float))
LARGEST = float(np.finfo(np.float32).max)


@given(floats)
def test_a_written_threshold_parses_back_exactly(value):
    assert np.float32(Condition(0, ">", value).text(["x"]).removeprefix("x > ")) == np.float32(value)


@given(floats, st.one_of(st.none(), floats))
@example(float(np.float32(3.4e38)), LARGEST)
@example(float(np.nextafter(np.float32(LARGEST), 0)), None)
@example(-LARGEST, None)
def test_a_threshold_parts_its_two_values(one, other):
    other = np.nextafter(np.float32(one), np.float32(0 if one else 1)) if other in (None, one) else other
    low, high = sorted(np.float32([one, other]))
    assert low <= threshold_between(low, high) < high


def test_a_threshold_is_short():
    assert Condition(0, "<=", threshold_between(0.28113, 0.34021)).text(["cg1"]) == "cg1 <= 0.31"


@given(st.lists(conditions, max_size=8))
def test_merged_bounds_match_the_same_rows(given_conditions):
    grid = np.float32([(a, b) for a in range(6) for b in range(6)])
    merged = merge_bounds(given_conditions)
    assert len({condition[:2] for condition in merged}) == len(merged)
    before, after = (first_match([Rule(tuple(each), 0)], grid) for each in (given_conditions, merged))
    np.testing.assert_array_equal(after, before)


def test_table_counts_the_rows_that_each_rule_decides():
    X, labels = np.float32([[0.1, 1], [0.31, 1], [0.2, 0], [0.9, 1], [0.8, 0]]), np.array(list("bbaab"), object)
    low = Condition(0, "<=", 0.31)
    rules = [Rule((low, Condition(1, ">", 0.7)), 1), Rule((low,), 0), Rule((low,), 1), Rule((), 0)]
    table = rules_table(rules, X, labels, ["cg1", "cg2"])
    assert table["rule"].tolist() == ["cg1 <= 0.31 AND cg2 > 0.7", "cg1 <= 0.31", "cg1 <= 0.31", "OTHERWISE"]
    assert table["class"].tolist() == list("baba")
    assert table["support"].tolist() == [2, 1, 0, 2]
    np.testing.assert_array_equal(table["precision"], [1, 1, np.nan, 0.5])
