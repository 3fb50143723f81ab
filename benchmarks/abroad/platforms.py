"""Simulated changes of platform, applied to real cohorts that each come from one study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.harness import cohort_frames

#: Each problem is a cohort and the classes taken from it.
PROBLEMS = {
    "lung": ("pancancer_mirna_tcga", ["LUAD", "LUSC"]),
    "squamous": ("pancancer_mirna_tcga", ["HNSC", "CESC", "LUSC"]),
    "blood": ("blood_mirna_keller", ["normal", "disease"]),
    "MFH or MFS": ("sarcoma_nakayama", ["MFH", "MFS"]),
    "sarcomas": ("sarcoma_nakayama", ["MFH", "MLS", "DDLPS"]),
    "childhood": ("sarcoma_khan", ["EWS", "RMS", "NB", "BL"]),
    "glioblastoma": ("gbm_idhwt_meth_tcga", ["Mesenchymal-like", "Classic-like"]),
}


@dataclass(frozen=True)
class Platform:
    """How far a platform is from the original one.

    `agreement` is the correlation between the features' levels on the two. `slopes` is the SD of the log of each
    feature's gain, `dead` the share of features that measure only noise, and `noise` is added to all features, in
    units of the median feature's SD.
    """

    agreement: float
    slopes: float
    dead: float
    noise: float
    width: float = 1.0

    def measure(self, matrix: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """The log values as a new platform of this kind would give them. Each call draws another platform."""
        values = matrix.to_numpy(float)
        levels, typical_sd = values.mean(axis=0), np.median(values.std(axis=0))
        others = rng.normal(0, levels.std(), len(levels))
        new_levels = self.agreement * (levels - levels.mean()) + np.sqrt(1 - self.agreement**2) * others
        gains = np.exp(rng.normal(0, self.slopes, len(levels))) * (rng.random(len(levels)) >= self.dead)
        noise = rng.normal(0, self.noise * typical_sd, values.shape)
        measured = self.width * new_levels + gains * (values - levels) + noise
        measured = measured * np.exp(rng.normal(0, 0.2)) + rng.uniform(4, 10)
        return pd.DataFrame(measured.astype(np.float32), matrix.index, matrix.columns)


PLATFORMS = {
    "another laboratory": Platform(agreement=0.95, slopes=0.2, dead=0.02, noise=0.3),
    "another array": Platform(agreement=0.65, slopes=0.4, dead=0.15, noise=0.5),
    "two-colour ratios": Platform(agreement=0.0, slopes=0.4, dead=0.15, noise=0.5, width=0.5),
}


def on_log_scale(matrix: pd.DataFrame) -> pd.DataFrame:
    """Logs of linear values, and M-values of betas."""
    if matrix.min().min() >= 0 and matrix.max().max() <= 1:
        betas = matrix.clip(0.01, 0.99)
        return np.log2(betas / (1 - betas))
    return np.log2(matrix.clip(lower=0) + 1) if matrix.max().max() > 100 else matrix


def problem(name, most_features=4000):
    """A problem's log values and labels."""
    cohort, classes = PROBLEMS[name]
    matrix, sheet = cohort_frames(cohort)
    rows = sheet["label"].isin(classes)
    step = 1 + matrix.shape[1] // most_features
    return on_log_scale(matrix[rows].iloc[:, ::step]), sheet["label"][rows]
