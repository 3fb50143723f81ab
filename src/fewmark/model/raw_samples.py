"""What raw methylation files add to a prediction: the arrays that failed, and the depth of the reads."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fewmark.arrays import Floats
from fewmark.data.cohort import Cohort
from fewmark.errors import counted, some
from fewmark.model.calls import Reason, Scores
from fewmark.model.checks.screening import Screening
from fewmark.model.sequenced.reads import Reads

if TYPE_CHECKING:
    from fewmark.model.signature import Signature

log = logging.getLogger("fewmark")
#: Reads and draws reach 0 and 1, where there is no M-value.
_LEAST_BETA = 0.01


def find_reads(signature: "Signature", cohort: Cohort) -> Reads | None:
    """Find the sequenced samples, and log where the cohort's values were not made as the model's were.

    Parameters
    ----------
    signature : Signature
        The model.
    cohort : Cohort
        The new samples.

    Returns
    -------
    Reads or None
        None if there are none, or if the model takes them as they are.
    """
    origin, trained_by = cohort.origin, signature.origin.method
    if origin.designs and signature.origin.designs and trained_by not in origin.method:
        log.warning(f"The model's training values were made otherwise: by {trained_by}.")
    if signature.model.read_sketch is None or (cohort.scale_is_stated and cohort.scale != "beta"):
        if origin.depth is not None:
            log.warning("This model cannot use the depth of the reads, so every value counts as exact.")
        return None
    reads = Reads.of(cohort, signature.model.inputs)
    if reads.is_guessed.any():
        guessed = cohort.samples.index[reads.rows[reads.is_guessed]]
        log.warning(
            f"The values of {counted(len(guessed), 'sample')} ({some(guessed, 3)}) are 0, 1 or simple fractions, as "
            "from a few reads, so they count as weak evidence. A pileup with the depths may give more calls."
        )
    return reads if len(reads.rows) else None


def add_raw_findings(screening: Screening, signature: "Signature", cohort: Cohort, reads: Reads | None) -> None:
    """Mark the failed arrays, and take back the checks that a few reads cannot pass.

    Values of 0 and 1 have neither the levels nor the ranks of an array. `with_depth` judges their fit instead.

    Parameters
    ----------
    screening : Screening
        The checks of the samples, which are changed in place.
    signature : Signature
        The model.
    cohort : Cohort
        The new samples.
    reads : Reads or None
        Those that were sequenced.
    """
    if reads is not None:
        is_constant = np.array([fault.startswith(Reason.CONSTANT) for fault in screening.faults[reads.rows]])
        screening.faults[reads.rows[~(is_constant & reads.is_guessed)]] = ""
        screening.inputs[reads.rows] = _on_training_scale(signature, reads.shares)
        screening.converted[reads.rows] = screening.unchecked[reads.rows] = ""
    for row, sample in enumerate(cohort.samples.index):
        if sample in cohort.origin.failed:
            screening.faults[row] = f"{Reason.FAILED_ARRAY}: {cohort.origin.failed[sample]}"


def with_depth(scores: Scores, signature: "Signature", reads: Reads | None, sheet: pd.DataFrame) -> Scores:
    """Score the sequenced samples again, by the model's mean answer over the beta values that they may truly have.

    Parameters
    ----------
    scores : Scores
        The scores of all samples, with every value taken as exact.
    signature : Signature
        The model.
    reads : Reads or None
        The sequenced samples.
    sheet : DataFrame
        The columns of the sample sheet that the model needs.

    Returns
    -------
    Scores
    """
    sketch = signature.model.read_sketch
    if reads is None or sketch is None:
        return scores
    raw, probabilities, features, distances = (
        part.copy() for part in (scores.raw, scores.probabilities, scores.features, scores.distance)
    )
    priors = 1 if scores.prior_weights is None else scores.prior_weights
    for row, shares, depths in zip(reads.rows, reads.shares, reads.depths, strict=True):
        draws, weights, likeliest, misfit = sketch.true_betas(shares, depths)
        draws, weights = np.vstack([likeliest, draws]), np.r_[0, weights]  # the first is scored for its distance
        repeated = sheet.iloc[[row] * len(draws)] if len(sheet.columns) else None
        drawn = signature.score(_on_training_scale(signature, draws), sheet=repeated)
        odds = weights @ drawn.probabilities * priors
        raw[row], probabilities[row] = weights @ drawn.raw, odds / odds.sum()
        features[row] = np.where(np.isnan(features[row]), np.nan, weights @ drawn.features)
        # Few reads give values like a class's whatever the sample is, so the reads themselves must fit too.
        distances[row] = max(drawn.distance[0], misfit)
    is_sequenced = np.isin(np.arange(len(raw)), reads.rows)
    return replace(
        scores, raw=raw, probabilities=probabilities, features=features, distance=distances, is_sequenced=is_sequenced
    )


def _on_training_scale(signature: "Signature", betas: Floats) -> Floats:
    if signature.model.scale is None or signature.model.scale.name == "beta":
        return betas
    betas = betas.clip(_LEAST_BETA, 1 - _LEAST_BETA)
    return np.log2(betas / (1 - betas))
