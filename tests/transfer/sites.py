"""Simulated laboratories that measure the same classes on different platforms."""

import numpy as np
import pandas as pd

N_FEATURES, N_MARKERS = 240, 40
FEATURES = [f"g{number}" for number in range(N_FEATURES)]
LEVELS = np.random.default_rng(0).normal(8, 2, N_FEATURES)
EFFECTS = np.r_[np.tile([1.0, -1.0], N_MARKERS // 2), np.zeros(N_FEATURES - N_MARKERS)]


def site(name, sizes=(30, 30), offsets=0.0, effect=1.5, level=0.0, platform=1):
    """Log values and a sheet. Each feature's offset has the SD `offsets`, and is the same on one `platform`."""
    rng = np.random.default_rng(list(name.encode()))
    y = np.repeat([0, 1], sizes)
    signal = effect * (y - 0.5) + rng.normal(0, 0.3 * effect, len(y))  # markers move together, as real ones do
    values = LEVELS + np.outer(signal, EFFECTS) + rng.normal(0, 0.5, (len(y), N_FEATURES))
    values += level + offsets * np.random.default_rng(platform).normal(size=N_FEATURES)
    ids = pd.Index([f"{name}{number:03d}" for number in range(len(y))], name="sample")
    sheet = pd.DataFrame({"label": np.array(["A", "B"])[y], "study": name}, ids)
    return pd.DataFrame(values.astype(np.float32), ids, FEATURES), sheet


def pooled(*sites):
    return tuple(pd.concat(parts) for parts in zip(*sites, strict=True))


def balanced_accuracy(model, matrix, sheet):
    right = model.predict(matrix)["predicted"].to_numpy() == sheet["label"].to_numpy()
    return pd.Series(right).groupby(sheet["label"].to_numpy()).mean().mean()


def call_rate(model, matrix):
    return (model.predict(matrix)["call"] != "no call").mean()
