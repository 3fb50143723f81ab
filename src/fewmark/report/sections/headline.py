"""The first screen of a discovery, a comparison or a validation."""

from collections.abc import Iterator
from typing import Any

from fewmark.errors import counted, some
from fewmark.report.blocks import Headline, Run, Tile
from fewmark.report.clinical_lines import clinical_lines
from fewmark.report.wording import decimal, extent, family_calls, percent, percent_interval, right_calls, sentences

_CALLS_FOR_A_PERCENTAGE = 20


def discovery(run: Run) -> Headline:
    size, data = run.fact("panel.size"), run.fact("data")
    classes = counted(len(data["classes"]), "class", "classes")
    title = f"A panel of {counted(size, 'marker')} for {classes}" if size else f"No marker was found for {classes}"
    verdict = ""
    if run.fact("kind") == "compare" and run.fact("comparison"):
        title = _verdict_as_title(run)
        verdict = f"{run.fact('comparison.verdict')} The figures below are those of picking the best."
    searched = counted(run.fact("audits.features.searched", data["n_features"]), "feature")
    lead = sentences(
        f"fewmark searched {searched} in {counted(data['n_training'], 'sample')} of "
        f"{classes} ({some(data['classes'], 4)}). The score comes from {run.fact('validation')}, so no sample "
        "helped to choose the markers that judged it.",
        f"The panel begins with {some(run.with_genes(run.fact('panel.markers')[:3]))}." * (size > 3 and not verdict),
        f"The panel is {some(run.with_genes(run.fact('panel.markers')))}." * (0 < size <= 3 and not verdict),
    )
    sizes, detail = run.fact("panel.fold_sizes"), f"of {searched}"
    if not run.fact("settings.test") and set(sizes) != {size}:
        detail += f"; the folds that were scored used {extent(sizes)}"
    markers = Tile("Markers", f"{size:,}", detail)
    return Headline(title, lead, [markers, *_scores(run)], dict(_checks(run)), verdict)


def _verdict_as_title(run: Run) -> str:
    highest, tied, count = run.fact("comparison.highest"), run.fact("comparison.tied"), len(run["comparison"])
    if not tied:
        return f"{highest} is the best of {count:,} methods"
    if len(tied) == count - 1:
        return f"No clear winner among {count:,} methods"
    return f"{highest} scores highest of {count:,} methods, but is no clear winner"


def validation(run: Run) -> Headline:
    size, measured = run.fact("panel.size"), int(run["panel"]["measured"].sum())
    lead = f"A frozen model was applied to {run.fact('validation')}, without refitting or recalibration."
    if (before := run.fact("model.held_out.balanced_accuracy.value")) is not None:
        lead += f" When it was discovered, its held-out balanced accuracy was {percent(before)}."
    markers = Tile("Markers", f"{size:,}", f"{measured:,} measured in this cohort")
    title = f"A panel of {counted(size, 'marker')} on an independent cohort"
    return Headline(title, lead, [markers, *_scores(run)], dict(_checks(run)))


def _scores(run: Run) -> list[Tile]:
    score, rate = run.fact("held_out.balanced_accuracy"), run.fact("calls.call_rate")
    chance = f"guessing gives {percent(1 / len(run['classes']))}"
    return [
        Tile("Balanced accuracy", percent(score["value"]), f"{percent_interval(score)}; {chance}"),
        Tile("Declined", percent(1 - rate["value"]), "of samples get no call, each with its reason"),
        _right_when_called(run.fact("calls")),
    ]


def _right_when_called(calls: dict[str, Any]) -> Tile:
    title, right = "Right when it calls", calls["accuracy_among_calls"]
    if right["value"] is None:
        return Tile(title, percent(None), f"no sample got a call{' of a class' * bool(calls['n_calls'])}")
    if calls.get("n_class_calls", calls["n_calls"]) < _CALLS_FOR_A_PERCENTAGE:
        count = right_calls(calls).partition(" call")[0]
        return Tile(title, count, f"calls, too few to judge by; {percent_interval(right)}")
    return Tile(title, percent(right["value"]), f"{right_calls(calls)}; {percent_interval(right)}")


def _checks(run: Run) -> Iterator[tuple[str, str]]:
    if family := family_calls(run.fact("calls")):
        yield "Family calls", f"{family}."
    if positive := run.fact("positive"):
        found = f"Sensitivity {percent(positive['sensitivity'])}, specificity {percent(positive['specificity'])}"
        yield "Positive class", f"{positive['class']}. {found}, AUC {decimal(positive['auc'], 3)}."
    yield from clinical_lines(run)
    if baselines := run.fact("baselines"):
        random, everything = (percent(baselines[key]["balanced_accuracy"]) for key in ("random_panels", "all_features"))
        features = counted(baselines["all_features"]["markers"], "feature")
        yield (
            "Baselines",
            f"Random panels as large as the scored ones score {random}; a model on {features} scores {everything}.",
        )
    if blind := run.fact("blind"):
        calls = f"{blind['called']} got a call, {blind['called_right']} of them right"
        yield "Blind samples", f"{blind['predicted_right']} of {blind['n']} were predicted right; {calls}."
    if outsiders := run.fact("outsiders"):
        yield "Outsiders", f"{outsiders['declined']} of {outsiders['n']} samples of no known class were declined."
    if training := run.fact("training_samples"):
        found = f"{training['n']:,} recognised and left out." if training["n"] else "None was recognised."
        yield "Training samples", found if training["checked"] else "Could not be checked."
    if run.fact("audits"):
        yield from _audits(run)


def _audits(run: Run) -> Iterator[tuple[str, str]]:
    if repeats := run.fact("audits.repeats"):
        kept = ", kept in one fold." if repeats["kept_in_one_fold"] else "; your own folds were used as given."
        found = f"{counted(repeats['n_pairs'], 'pair')} of samples found{kept}"
        named = f"Named by '{repeats['patient_column']}'. " if repeats.get("patient_column") else ""
        yield "Repeated patients", named + (found if repeats["n_pairs"] else "No repeat was found in the values.")
    if confounders := run.fact("audits.confounders"):
        found = f"The classes go with: {some(confounders['confounded'])}."
        clear = f"None found in {counted(confounders['n_checked'], 'check')} of the sheet and the samples' quality."
        yield "Confounders", found if confounders["confounded"] else clear
    if spoilt := run.fact("audits.spoilt.samples"):
        yield "Spoilt samples", f"Left out of training, but scored: {some(spoilt)}."
    if batch := run.fact("audits.batch"):
        across, state = batch["leave_one_batch_out"], "Confounded" if batch["confounded"] else "Not found confounded"
        unseen = across.get("not_possible") or (
            f"On unseen batches, balanced accuracy is {percent(across['value'])} ({percent_interval(across)})."
        )
        yield "Batch", f"{state} with class (column '{batch['column']}'). {unseen}"
    elif not run.fact("studies"):
        yield "Batch", "Unseen batches were not scored. To score them, name a batch column with --batch."
    if shuffled := run.fact("audits.permutation"):
        count = counted(shuffled["n"], "shuffle")
        yield (
            "Shuffled labels",
            f"They score {percent(shuffled['mean'])} on average (p = {shuffled['p']:.2g}, {count}).",
        )
