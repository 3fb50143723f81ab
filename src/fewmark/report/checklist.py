"""A reporting checklist after TRIPOD+AI, filled in as far as a run can know."""

import pandas as pd

from fewmark.errors import counted
from fewmark.report.blocks import Run
from fewmark.report.wording import decimal, extent, span

CHECKLIST = "tripod_ai_checklist"
SOURCE = "Collins et al. 2024, BMJ 385:e078378"
#: Each topic, and what only the author can add to it.
_TOPICS = {
    "Title": "Say that a prediction model was developed or evaluated, for whom and for what outcome.",
    "Abstract": "Write it with the held-out score, its interval and the call rate.",
    "Background": "Give the clinical setting, the intended users and any known health inequalities.",
    "Objectives": "State the aims.",
    "Data": "Say where and when the samples were collected, and whom they represent.",
    "Participants": "Give the setting, the eligibility criteria and any treatment before sampling.",
    "Data preparation": "Describe the normalisation and quality control done before fewmark.",
    "Outcome": "Say how the classes were assigned, by whom, and whether without sight of the markers.",
    "Predictors": "Describe the assay, and whether it was run without knowledge of the class.",
    "Sample size": "Say how the size was arrived at, and why it is enough.",
    "Missing data": "Give the reasons for missing values and for samples left out beforehand.",
    "Analytical methods": "Say why these methods were chosen, and how differences between sites were handled.",
    "Class imbalance": "",
    "Fairness": "Say whether performance was examined by age, sex, ancestry or site.",
    "Model output": "Say why this confidence, or another threshold, suits the intended use.",
    "Training versus evaluation": "Describe any difference in setting, eligibility, outcome or assay.",
    "Ethical approval": "Name the committee, and describe consent.",
    "Open science": "Give funding, conflicts of interest, protocol, registration, and access to data and code.",
    "Patient and public involvement": "Describe it, or say that there was none.",
    "Participants (results)": "Give the patients' characteristics, and the flow before the matrix was made.",
    "Model development": "Give the number of patients, and of each class, in every analysis that you report.",
    "Model specification": "Say how others can obtain the model file.",
    "Model performance": "Add results for the subgroups that matter.",
    "Model updating": "",
    "Interpretation": "Interpret the results beside earlier studies.",
    "Limitations": "Discuss representativeness, sample size and bias.",
    "Usability": "Say what users must know and do, and what research should come next.",
}


def _known(run: Run) -> dict[str, str]:
    data, score, calls = run.fact("data"), run.fact("held_out.balanced_accuracy"), run.fact("calls")
    sizes, markers = data["classes"].values(), counted(run.fact("panel.size"), "marker")
    searched = counted(run.fact("audits.features.searched", data["n_features"]), "feature")
    known = {
        "Data": f"The matrix {data['source']}; its checksum is in summary.json.",
        "Outcome": f"{counted(len(sizes), 'class', 'classes')}, from the column '{data['label']}'.",
        "Predictors": f"{markers} (panel.tsv), of {searched} on a {data['scale']} scale.",
        "Sample size": f"{counted(sum(sizes), 'sample')}; classes of {extent(sizes)}.",
        "Missing data": "A sample is predicted from the markers that it has, and declined if too few were measured.",
        "Analytical methods": "See methods.txt.",
        "Class imbalance": "The headline is balanced accuracy, and probabilities assume equally common classes.",
        "Model output": f"Class probabilities, and a call from a confidence of {calls['min_confidence']:g}.",
        "Training versus evaluation": f"Evaluated by {run.fact('validation')}.",
        "Open science": f"fewmark {run.fact('versions.fewmark')}; settings and versions are in summary.json.",
        "Participants (results)": "; ".join(f"{step['samples']:,} {step['stage']}" for step in data["sample_flow"])
        + ".",
        "Model specification": "The model file holds the panel, preprocessing, classifier and calibration.",
        "Model performance": f"Balanced accuracy {decimal(score['value'], 3)} (95% interval "
        f"{span(score['low'], score['high'])}); call rate {decimal(calls['call_rate']['value'], 3)}. See classes.tsv.",
        "Model updating": "The model was not updated.",
        "Limitations": " ".join(run.fact("warnings", ())),
    }
    if run.fact("kind") == "validate":
        return known | {"Model development": "None in this run; see the report of the discovery."}
    return known | {
        "Data preparation": "See methods.txt; every step was fitted on training samples only.",
        "Model development": f"The final model was fitted on {counted(data['n_training'], 'sample')}.",
    }


def checklist(run: Run) -> pd.DataFrame:
    """Empty unless the run is about a model that predicts for patients."""
    if run.fact("kind") not in ("discover", "compare", "validate"):
        return pd.DataFrame()
    known = _known(run)
    return pd.DataFrame(
        {
            "item": number,
            "topic": topic,
            "filled_in": "author" if not known.get(topic) else "partly" if task else "done",
        }
        | {"from_this_run": known.get(topic, ""), "for_the_author": task}
        for number, (topic, task) in enumerate(_TOPICS.items(), 1)
    )
