from fewmark.steps.explain.overlap import Overlap
from tests.steps.explain.fits import candidate, final_fit, knowledge
from tests.support import planted

X, Y = planted((18, 2))


def test_each_rankers_best_compact_panel_is_compared_by_feature_and_gene():
    one_class = ["class00"] * 20
    candidates = [
        candidate([9], Y, one_class, "lasso", "tree"),
        candidate([7, 8], Y, Y, "lasso", "forest", "best"),
        candidate([0, 1], Y, ["class01" if i < 5 else label for i, label in enumerate(Y)], "lasso", "forest"),
        candidate([2, 1], Y, Y, "mcfs", "tree"),
        candidate([2, 1, 3], Y, Y, "mcfs", "forest"),
    ]
    genes = knowledge(links=[("f0", "A"), ("f2", "A"), ("f2", "B")])
    found = Overlap().explain(final_fit(X, Y, [0], candidates=candidates, knowledge=genes))
    assert found.tables["overlap"].to_numpy().tolist() == [
        ["feature", "f1", "lasso;mcfs", 2],
        ["feature", "f0", "lasso", 1],
        ["feature", "f2", "mcfs", 1],
        ["gene", "A", "lasso;mcfs", 2],
        ["gene", "B", "mcfs", 1],
    ]
    assert found.facts["overlap"]["panels"]["lasso"] == {"candidate": "lasso-forest-compact", "size": 2}


def test_one_ranker_or_empty_panels():
    assert Overlap().explain(final_fit(X, Y, [0])).tables == {}
    empty = [candidate([], Y, ranker=name) for name in ("lasso", "mcfs")]
    assert Overlap().explain(final_fit(X, Y, [], candidates=empty)).facts["overlap"]["in_all"] == {"feature": 0}
