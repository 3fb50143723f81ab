"""A script for fewmark 0.1.0: its default run, and its default steps at fixed sizes, on given folds.

It is started in a folder that holds `task.npz`, with the released source on the path, and writes `result.npz`.
"""

import numpy as np
import pandas as pd

import fewmark


def main():
    task = np.load("task.npz")
    X, y, folds, sizes = task["X"], task["y"], task["folds"], task["sizes"]
    ids = [f"s{row:05}" for row in range(len(y))]
    sheet = pd.DataFrame({"label": [f"c{code:03}" for code in y], "fold": folds}, ids)
    matrix = pd.DataFrame(X, ids, [f"f{column}" for column in range(X.shape[1])])
    results = fewmark.discover(matrix, sheet, "label", fold_column="fold", scale="log", jobs=1)
    default = results.held_out.set_index("sample").loc[ids, "predicted"].str[1:].astype(int)

    recipe, fixed = fewmark.Recipe.load("default"), np.empty((len(sizes), len(y)), int)
    for fold in np.unique(folds):
        train = folds != fold
        ranker = recipe.rankers[0].with_settings(n_features_to_select=int(sizes.max())).fresh(0, 1)
        order = ranker.fit(X[train], y[train]).order_
        for place, size in enumerate(sizes):
            panel = X[:, order[:size]]
            fixed[place, ~train] = recipe.classifiers[0].fresh(0, 1).fit(panel[train], y[train]).predict(panel[~train])
    np.savez("result.npz", default=default, size=results.summary["panel"]["size"], fixed=fixed)


if __name__ == "__main__":
    main()
