"""A model in words: as a notebook shows it, and its threshold as a prediction mentions it."""

from html import escape
from typing import TYPE_CHECKING

from fewmark.arrays import Floats
from fewmark.errors import counted, some
from fewmark.metrics.screening import predictive_values

if TYPE_CHECKING:
    from fewmark.model.signature import Signature

_MOST_NAMES = 60


def threshold_note(signature: "Signature", prior_weights: Floats | None) -> str:
    """Say what a model's threshold means for new samples.

    Parameters
    ----------
    signature : Signature
        The model.
    prior_weights : ndarray or None
        The classes' shares, if the user gave them. The note then has the predictive values.

    Returns
    -------
    str
        Empty for a model without a threshold.
    """
    if (point := signature.rules.operating_point) is None:
        return ""
    note = (
        f"'{signature.classes[point.positive]}' is predicted above a probability of {point.threshold:.4g} under equal "
        f"priors, a threshold set for {100 * point.specificity:g}% specificity."
    )
    held_out = signature.validation.get("operating_point", {})
    sensitivity, specificity = (held_out.get(name, {}).get("value") for name in ("sensitivity", "specificity"))
    if sensitivity is None or specificity is None:
        return note
    note += f" On held-out samples its sensitivity was {sensitivity:.1%} and its specificity {specificity:.1%}."
    if prior_weights is None or not 0 < 1 - specificity + sensitivity < 2:  # at either end, one result never occurred
        return note
    ppv, npv = predictive_values(sensitivity, specificity, float(prior_weights[point.positive]))
    return f"{note} At your priors, that makes {ppv:.1%} of positive and {npv:.2%} of negative results right."


def as_html(signature: "Signature") -> str:
    """A small table of the model's classes, markers, training and held-out score."""
    about = signature.validation
    rows = {
        "Classes": some(signature.classes, _MOST_NAMES),
        "Markers, best first": some(signature.panel, _MOST_NAMES),
        "A call needs": f"a confidence of {signature.min_confidence:g}",
    }
    if point := signature.rules.operating_point:
        positive = signature.classes[point.positive]
        rows["Threshold"] = f"{positive} above {point.threshold:.4g}, for a specificity of {point.specificity:g}"
    model = signature.model
    further = {"Covariates": model.sheet_columns, "Reference markers": list(model.reference_markers)}
    rows |= {title: some(names, _MOST_NAMES) for title, names in further.items() if len(names)}
    if "candidate" in about and "n_training" in about:
        rows["Training"] = f"{about['candidate']}, on {counted(about['n_training'], 'sample')}"
    if adaptation := about.get("adaptation"):
        rows["Adapted"] = f"on {counted(adaptation['n_samples'], 'sample')} of {adaptation['source']}; not yet scored"
    if score := about.get("held_out", {}).get("balanced_accuracy"):
        interval = f" (95% interval {score['low']:.3f} to {score['high']:.3f})" if "low" in score else ""
        rows["Balanced accuracy"] = f"{score['value']:.3f}{interval}, by {about.get('scheme', 'held-out samples')}"
    title = f"{counted(len(signature.panel), 'marker')} for {counted(len(signature.classes), 'class', 'classes')}"
    cell = 'style="text-align:left;vertical-align:top"'
    body = "".join(f"<tr><th {cell}>{name}</th><td {cell}>{escape(text)}</td></tr>" for name, text in rows.items())
    # The class keeps a notebook from reading a name between dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>A fewmark model of {title}</b><table>{body}</table>'
        "<small>For research, not for diagnosis.</small></div>"
    )
