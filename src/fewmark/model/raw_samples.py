"""What raw methylation files add to a model's scores: the arrays that failed, and the depth of the reads."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fewmark.arrays import Floats
from fewmark.data.cohort import Cohort
from fewmark.errors import counted, some
from fewmark.model.calls import Scores
from fewmark.model.reads import Reads

if TYPE_CHECKING:
    from fewmark.model.signature import Signature

log = logging.getLogger("fewmark")
#: Draws lie a little outside 0 to 1, where there is no M-value.
_LEAST_BETA = 0.01


def with_raw_evidence(signature: "Signature", cohort: Cohort, scores: Scores) -> Scores:
    """Mark the failed arrays, and score the sequenced samples again with the depth of their reads in mind.

    Parameters
    ----------
    signature : Signature
        The model.
    cohort : Cohort
        The new samples.
    scores : Scores
        Their scores, with every value taken as exact.

    Returns
    -------
    Scores
    """
    origin, trained_by = cohort.origin, signature.origin.method
    if origin.designs and signature.origin.designs and origin.method != trained_by:
        log.info(f"The model's training values were made otherwise: by {trained_by}.")
    scores = replace(scores, is_failed=cohort.samples.index.isin(list(origin.failed)))
    if signature.model.read_sketch is None:
        if origin.depth is not None:
            log.info("The model was not trained on arrays' beta values, so the depth of the reads is not used.")
        return scores
    reads = Reads.of(cohort, signature.model.inputs)
    if reads.is_guessed.any():
        guessed = cohort.samples.index[reads.rows[reads.is_guessed]]
        log.info(
            f"The values of {counted(len(guessed), 'sample')} ({some(guessed, 3)}) are 0, 1 and simple fractions, as "
            "from a few reads. They count as weak evidence. A pileup with the depths may give more calls."
        )
    return _with_reads(signature, cohort, scores, reads) if len(reads.rows) else scores


def _with_reads(signature: "Signature", cohort: Cohort, scores: Scores, reads: Reads) -> Scores:
    """Average the model's answers over the beta values that each sample may truly have."""
    model, sheet = signature.model, signature.sheet_of(cohort)
    assert model.read_sketch is not None and model.scale is not None
    raw, probabilities, features, distances = (
        part.copy() for part in (scores.raw, scores.probabilities, scores.features, scores.distance)
    )
    for row, shares, depths in zip(reads.rows, reads.shares, reads.depths, strict=True):
        draws, weights, misfit = model.read_sketch.true_betas(shares, depths)
        inputs = draws if model.scale.name == "beta" else _m_values(draws)
        drawn = signature.score(inputs, sheet=sheet.iloc[[row] * len(draws)] if model.sheet_columns else None)
        raw[row], probabilities[row] = weights @ drawn.raw, weights @ drawn.probabilities
        features[row] = np.where(np.isnan(features[row]), np.nan, weights @ drawn.features)
        # Draws from few reads look like the classes whatever the sample is, so the reads are held against them too.
        distances[row] = max(weights @ drawn.distance, misfit)
    if scores.prior_weights is not None:
        weighted = probabilities[reads.rows] * scores.prior_weights
        probabilities[reads.rows] = weighted / weighted.sum(axis=1, keepdims=True)
    is_sequenced = np.isin(np.arange(len(raw)), reads.rows)
    return replace(
        scores, raw=raw, probabilities=probabilities, features=features, distance=distances, is_sequenced=is_sequenced
    )


def _m_values(betas: Floats) -> Floats:
    betas = betas.clip(_LEAST_BETA, 1 - _LEAST_BETA)
    return np.log2(betas / (1 - betas))
