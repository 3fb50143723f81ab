"""All that the clinical options add to the results of a study."""

from collections.abc import Sequence

from fewmark.analysis.clinical.added_value import added_value_findings
from fewmark.analysis.clinical.assay import reference_findings
from fewmark.analysis.clinical.checks import shortage_of_controls
from fewmark.analysis.clinical.operating_point import operating_findings
from fewmark.analysis.clinical.survival import survival_findings
from fewmark.data.cohort import Cohort
from fewmark.data.findings import Findings
from fewmark.errors import FewmarkError
from fewmark.model.signature import Signature
from fewmark.study.search.held_out import HeldOut
from fewmark.study.search.result import StudyResult


def clinical_findings(result: StudyResult) -> Findings:
    """Gather the findings of --specificity, --prevalence, --covariates, --reference and --survival.

    Parameters
    ----------
    result : StudyResult
        A finished study.

    Returns
    -------
    Findings
        Empty if none of these options was given.
    """
    design, held, point = result.design, result.headline, result.final.model.rules.operating_point
    prevalence, crossed = design.settings.prevalence, result.is_cross_validated
    found = operating_findings(held, design.classes, design.positive, point, prevalence, cross_validated=crossed)
    if shortage := shortage_of_controls(design):
        found.warnings.append(shortage)
    found.add(added_value_findings(result))
    found.add(reference_findings(result))
    found.add(survival_findings(held, design.cohort, design.settings.survival))
    return found


def external_findings(
    held: HeldOut,
    signature: Signature,
    cohort: Cohort,
    positive: int | None,
    prevalence: float | None,
    survival: Sequence[str],
) -> Findings:
    """Gather the same findings for a saved model on an independent cohort.

    Parameters
    ----------
    held : HeldOut
        The predictions that count.
    signature : Signature
        The model.
    cohort : Cohort
        The samples, with their sheet.
    positive : int or None
        The code of the class to detect.
    prevalence : float or None
        The user's. By default it is the one that was given to `discover`, if any.
    survival : sequence of str
        The columns of time and event, or nothing.

    Returns
    -------
    Findings
    """
    point, before = signature.rules.operating_point, signature.validation.get("operating_point", {})
    if prevalence is not None and positive is None:
        raise FewmarkError(
            f"--prevalence is for two classes, but the model has {len(signature.classes)}. Leave it out."
        )
    if point is not None and positive != point.positive:
        raise FewmarkError(
            f"The model's threshold was set to detect '{signature.classes[point.positive]}'. Leave out --positive."
        )
    if prevalence is None and before.get("prevalence_is_given") and before["positive"] == signature.classes[positive]:
        prevalence = before["prevalence"]
    found = operating_findings(held, signature.classes, positive, point, prevalence, cross_validated=False)
    found.add(survival_findings(held, cohort, survival))
    return found
