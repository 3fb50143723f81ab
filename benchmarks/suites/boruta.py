"""Boruta.

CPU seconds on one thread. In each row every tool has the same trees, depth and rounds. There are few rounds, because
the peers are slow; fewmark's time includes quantising, which a whole run spreads over more of them.
"""

import json

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.harness import Unavailable, shared, table, timed, timed_once
from benchmarks.intelex import intelex_forest
from benchmarks.splits import growth, simulated, verdict
from fewmark import Boruta
from tests.support import reference_set


def peers(depth, **settings):
    try:
        from bankai_boruta import BankaiBoruta
        from bankai_random_forest import BankaiRandomForestClassifier
        from boruta import BorutaPy
    except ImportError as error:
        raise Unavailable(
            "needs: pip install boruta bankai-boruta==0.1.0a12 'bankai-random-forest>=0.1.0a0'"
        ) from error
    return {
        "BorutaPy": BorutaPy(RandomForestClassifier(max_depth=depth), **settings),
        "BorutaPy on intelex": BorutaPy(intelex_forest(max_depth=depth), **settings),
        "bankai-boruta": BankaiBoruta(BankaiRandomForestClassifier(max_depth=depth, n_jobs=1), **settings),
    }


def seconds(selector, X, y, repeats=1):
    return timed(lambda: selector.fit(X, y), repeats).cpu


def speed(name, X, y, trees, depth, rounds):
    settings = {"n_estimators": trees, "max_iter": rounds + 1, "random_state": 0}
    ours = timed_once(lambda: Boruta(max_depth=depth, **settings).fit(X, y)).cpu
    theirs = {peer: seconds(selector, X, y) for peer, selector in peers(depth, **settings).items()}
    return {
        "Input": name,
        "Trees, depth, rounds": f"{trees}, {depth or 'full'}, {rounds}",
        "fewmark": ours,
        **theirs,
        "× BorutaPy (target 25)": verdict(theirs["BorutaPy"] / ours, 25),
        "× fastest (target 8)": verdict(min(theirs.values()) / ours, 8),
    }


def agreement(X, y):
    files = [shared(f"reference/khan/borutapy_seed{seed}.json") for seed in (1, 2)]
    first, second = (set(json.loads(path.read_text())["confirmed"]) for path in files)
    timing = timed(lambda: Boruta(n_estimators="auto", max_depth=5, random_state=0).fit(X, y))
    ours = set(timing.result.get_feature_names_out())
    indices = [len(a & b) / len(a | b) for a, b in [(ours, first), (ours, second), (first, second)]]
    return (
        f"A whole run on Khan (automatic trees, depth 5) takes {timing.cpu:.2f} s and confirms {len(ours)} genes. Its "
        f"Jaccard index with two runs of BorutaPy is {indices[0]:.3f} and {indices[1]:.3f} (target 0.85; "
        f"{'met' if min(indices[:2]) >= 0.85 else 'missed'}). Theirs with each other is {indices[2]:.3f}."
    )


def recall():
    found = {"fewmark": [], "BorutaPy": []}
    for seed in range(10):
        rng, y = np.random.default_rng(seed), np.repeat(np.arange(4), [50, 35, 20, 15])
        X = rng.normal(size=(120, 400)).astype(np.float32)
        X[:, :40] += np.linspace(0.5, 2, 40) * (y[:, None] == np.arange(40) % 4)
        settings = {"n_estimators": 100, "max_iter": 41, "random_state": seed}
        selectors = Boruta(**settings), peers(None, **settings)["BorutaPy"]
        for runs, selector in zip(found.values(), selectors, strict=True):
            support = selector.fit(X, y).support_
            runs.append([support[:40].mean(), support[40:].sum()])
    means = {who: np.mean(runs, axis=0) for who, runs in found.items()}
    more_recall, more_false = means["fewmark"] - means["BorutaPy"]
    yield (
        "Ten simulated sets of 120 × 400 in four uneven classes, with 40 markers shifted by 0.5 to 2 standard "
        "deviations; 100 full trees, 40 rounds."
    )
    yield table([{"Tool": who, "Recall": share, "False markers": false} for who, (share, false) in means.items()])
    met = abs(more_recall) <= 0.05 and more_false <= 1
    yield f"Target: recall within 0.05, and at most one more false marker; {'met' if met else 'missed'}."


def run():
    shared("reference/khan")
    matrix, sheet = reference_set("khan")
    X, y = matrix.to_numpy(np.float32), np.unique(sheet["class"], return_inverse=True)[1]
    wide, many = simulated(600, 20_000, 20), simulated(1_473, 2_000, 59)
    yield "## Speed"
    yield table(
        [
            speed("Khan (83 × 2,308, 4 classes)", X, y, "auto", 5, 12),
            speed(wide.name, wide.X, wide.y, 100, 5, 2),
            speed(many.name, many.X, many.y, 50, None, 2),
        ]
    )
    yield "## Agreement with BorutaPy"
    yield agreement(matrix, y)
    yield from recall()
    yield "## Growth"
    yield "100 trees, 12 rounds."
    yield growth({"Boruta": Boruta(n_estimators=100, max_iter=13, random_state=0).fit})
