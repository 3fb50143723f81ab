"""How a cohort's values were read. `discover` and `validate` share these sentences."""

from fewmark.analysis.methods.paragraph import Paragraph, listed, were
from fewmark.data.cohort import Cohort
from fewmark.data.io.sheets.labels import label_set
from fewmark.data.scales import LAST_CYCLE
from fewmark.errors import counted

READING = Paragraph[Cohort]()
_FORMS = {
    "beta": "beta values",
    "percent": "percent methylation, and divided by 100",
    "reads": "single reads of methylation (0 or 1)",
    "log": "log-scale values",
    "ct": f"Ct values, and turned into {LAST_CYCLE:g} − Ct with undetected targets at 0",
    "linear": "linear-scale values",
    "counts": "counts",
}


@READING.sentence("manifest", "annotation")
def _raw_files(cohort: Cohort) -> str:
    origin = cohort.origin
    if not origin.method:
        return ""
    manifests = f", with the design in {listed(design.source for design in origin.designs)}" if origin.designs else ""
    return f"Beta values were made by {origin.method}{manifests}."


@READING.sentence()
def _failed_arrays(cohort: Cohort) -> str:
    if not (failed := list(cohort.origin.failed)):
        return ""
    fate = "given no call" if cohort.samples.index.isin(failed).any() else "left out"
    return f"{were(len(failed), 'array')} {fate} for failing quality control."


@READING.sentence("quantity", "layer", "feature_column")
def _part_of_the_file(cohort: Cohort) -> str:
    layer, column = cohort.read_with.get("layer"), cohort.read_with.get("feature_column")
    parts = [
        f"the quantity '{cohort.quantity}'" if cohort.quantity else "",
        f"the layer '{layer}'" if layer else "",
        f"the feature ids in the column '{column}'" if column else "",
    ]
    return f"The matrix was read with {listed(filter(None, parts))}." if any(parts) else ""


@READING.sentence("scale")
def _scale(cohort: Cohort) -> str:
    if cohort.origin.method:
        return ""
    return f"The values were {'stated' if cohort.scale_is_stated else 'judged'} to be {_FORMS[cohort.form]}."


@READING.sentence("max_detection_p")
def _detection(cohort: Cohort) -> str:
    limit = cohort.read_with.get("max_detection_p")
    if limit is None or cohort.origin.designs:  # for arrays, the sentence on raw files has it
        return ""
    return f"Values with a detection p-value above {limit:g} were made missing."


@READING.sentence("keep_labels")
def _kept_labels(cohort: Cohort) -> str:
    labels = sorted(label_set(cohort.read_with.get("keep_labels")))
    return f"These labels were taken as classes just as they are spelt: {listed(labels)}." if labels else ""


@READING.sentence("keep_control_probes", "keep_sex_probes")
def _kept_probes(cohort: Cohort) -> str:
    kinds = {"keep_control_probes": "control and SNP (rs) probes", "keep_sex_probes": "probes on X and Y"}
    kept = [probes for option, probes in kinds.items() if cohort.read_with.get(option)]
    return f"Any {' and any '.join(kept)} were kept." if kept else ""


@READING.sentence("features", "exclude")
def _dropped_features(cohort: Cohort) -> str:
    dropped = [f"{counted(count, what)}{why}" for what, why, count in cohort.dropped if count]
    return f"Removed before the analysis: {listed(dropped)}." if dropped else ""
