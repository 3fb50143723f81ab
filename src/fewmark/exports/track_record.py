"""How often calls like a sample's were right on held-out samples."""

from typing import Any

from fewmark.metrics.intervals import proportion_interval
from fewmark.model.calls import Reason


def track_record(validation: dict[str, Any], reason: Reason, named: str) -> str:
    """Say what the model's validation shows about one kind of answer.

    Parameters
    ----------
    validation : dict
        `Signature.validation`.
    reason : Reason
        Why the sample has no class call, or `Reason.NONE`.
    named : str
        The class or family that was called.

    Returns
    -------
    str
        A few sentences, or nothing for a sample that was declined before its confidence came into it.
    """
    if reason not in (Reason.NONE, Reason.FAMILY_ONLY, Reason.LOW_CONFIDENCE):
        return ""
    if "adaptation" in validation:
        return (
            "The model was adapted to this site, and its calls here have not been measured on held-out samples. "
            f"On its original platform, where it may do better: {track_record(validation['original'], reason, named)}"
        )
    calls = validation.get("calls", {})
    if "by_call" not in calls:
        overall = calls.get("accuracy_among_calls", {}).get("value")
        if overall is None:
            return "The model file does not record how often its calls were right."
        return f"The model file has no record of each class. Of all its held-out calls, {overall:.1%} were right."

    record = calls["by_call"]
    if reason is Reason.LOW_CONFIDENCE:
        if not record["unsure"][1]:
            return "No held-out sample was declined for low confidence, so there is no record of such cases."
        found = _share(record["unsure"], record["independent_share"])
        return f"Among held-out samples declined for low confidence, the predicted class was right {found}."
    tally = record["classes" if reason is Reason.NONE else "families"].get(named)
    if tally is None:
        return "No held-out sample got this call, so there is no record of how often it is right."
    return (
        f"On held-out samples, this call was right {_share(tally, record['independent_share'])}. "
        "It will be right less often where this class is rarer than in training."
    )


def _share(tally: list[int], independent_share: float) -> str:
    """Repeats of a patient do not narrow the interval."""
    right, made = tally
    low, high = proportion_interval(right * independent_share, made * independent_share)
    percent = 100 * right // made  # rounded down, so that 100% means no mistake
    return f"in {right:,} of {made:,} cases ({percent}%; 95% interval {float(low):.0%} to {float(high):.0%})"
