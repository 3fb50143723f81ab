"""Every step by its name in recipes. An entry here also gives a step the common tests and a line in the docs.

Entries are import paths, so that a command loads only the steps that it uses.
"""

from importlib import import_module
from typing import Any

from fewmark.errors import FewmarkError, suggest

BUILT_IN = {
    # Preparing values
    "library-size": "prepare.normalise:LibrarySize",
    "log": "prepare.normalise:LogScale",
    "impute-mean": "prepare.impute_mean:MeanImputer",
    "impute-robust": "prepare.impute_robust:RobustImputer",
    "undetected": "prepare.undetected:UndetectedFiller",
    "impute-knn": "prepare.impute_knn:KNNImputer",
    "reference": "prepare.reference:ReferenceMarkers",
    "add-covariates": "prepare.covariates:AddCovariates",
    "smote": "prepare.smote:SMOTE",
    "centre-samples": "transfer.ranks:SampleCentring",
    "reference-ranks": "transfer.ranks:ReferenceRanks",
    "within-studies": "transfer.studies:WithinStudies",
    "pairs": "pairs.features:PairFeatures",
    "margin-pairs": "pairs.margin:MarginPairs",
    # Selectors and rankers
    "joint-panel": "rankers.joint_panel:JointPanel",
    "boruta": "trees.boruta:Boruta",
    "mcfs": "trees.mcfs:MCFS",
    "lasso": "rankers.lasso:LassoRanker",
    "lightgbm": "rankers.lightgbm:LightGBMRanker",
    "abundance": "filters.abundance:AbundanceFilter",
    "student": "filters.significance:StudentFilter",
    "welch": "filters.significance:WelchFilter",
    "mann-whitney": "filters.significance:MannWhitneyFilter",
    "signal-to-noise": "filters.signal_to_noise:SignalToNoiseFilter",
    "read-information": "filters.read_information:ReadInformationFilter",
    "sam": "filters.sam:SAMFilter",
    "centroid-filter": "filters.centroids:CentroidFilter",
    "part": "filters.part:PARTFilter",
    "random": "filters.controls:RandomFilter",
    "none": "filters.controls:NoFilter",
    "pair-screen": "pairs.screen:PairScreen",
    # Classifiers
    "discriminant": "classifiers.discriminant:DiscriminantClassifier",
    "blend": "classifiers.blend:BlendClassifier",
    "portable-discriminant": "transfer.discriminant:PortableDiscriminant",
    "logistic": "classifiers.logistic:LogisticClassifier",
    "forest": "trees.forest:ForestClassifier",
    "tree": "trees.tree:TreeClassifier",
    "svm": "classifiers.svm:LinearSVMClassifier",
    "svm-against-rest": "classifiers.svm:OneAgainstRestSVM",
    "ripper": "classifiers.ripper:RipperClassifier",
    "centroids": "filters.centroids:ShrunkenCentroidsClassifier",
    "rglm": "pairs.rglm:RGLMClassifier",
    "ktsp": "pairs.ktsp:KTSPClassifier",
    "pim-knn": "wrappers.knn:KNNWrapper",
    "pim-regression": "wrappers.regression:RegressionWrapper",
    "pim-voting": "wrappers.voting:WeightedVotingWrapper",
    "pim-svm": "wrappers.svm:SVMWrapper",
    "fnn-sweep": "wrappers.fnn:FNNSweepWrapper",
    "bfcs": "wrappers.bfcs:BFCSClassifier",
    "elm": "classifiers.elm:ELMClassifier",
    "random-subspace": "classifiers.subspace:RandomSubspaceClassifier",
    # Explainers
    "markers": "explain.markers:Markers",
    "rules": "explain.rules:Rules",
    "overlap": "explain.overlap:Overlap",
    "enrichment": "explain.enrichment:Enrichment",
    "targets": "explain.targets:Targets",
    "covariates": "explain.covariates:Covariates",
    "expansion": "explain.expansion:Expansion",
}

#: Fitted parts that a staged classifier leaves in a model, and that no recipe names.
PARTS = {
    "shrunken-centroids": "filters.centroids:ShrunkenCentroids",
    "rglm-bags": "pairs.rglm:RGLMBags",
    "rglm-votes": "pairs.rglm:RGLMVotes",
    "pair-vote": "pairs.ktsp:PairVote",
    "combination": "wrappers.combination:CombinationModels",
    "combination-knn": "wrappers.knn:NeighbourModels",
    "combination-fnn": "wrappers.fnn:FuzzyNetworks",
    "combination-bfcs": "wrappers.bfcs:BoostedModels",
}

_registered: dict[str, type] = {}


def register(name: str, step: type) -> None:
    """Give your own step a name for recipes, and let models that hold it be saved and loaded.

    Parameters
    ----------
    name : str
        The name in recipes and model files. A model that holds the step loads wherever this call has run.
    step : type
        A subclass of `Selector`, `Classifier` or `Transform`.
    """
    if name in BUILT_IN or name in PARTS:
        raise FewmarkError(f"'{name}' is the name of a built-in step. Choose another.")
    _registered[name] = step


def step_class(name: str) -> Any:
    """The class of a built-in or registered step. Nothing else is ever imported by this name."""
    if name in _registered:
        return _registered[name]
    path = BUILT_IN.get(name) or PARTS.get(name)
    if path is None:
        raise FewmarkError(f"There is no step called '{name}'. {suggest(name, [*BUILT_IN, *_registered])}")
    module, class_name = path.split(":")
    return getattr(import_module(f"fewmark.steps.{module}"), class_name)


def step_name(step: object) -> str | None:
    """The name that `step_class` knows this step by, if any."""
    kind = type(step)
    path = f"{kind.__module__.removeprefix('fewmark.steps.')}:{kind.__name__}"
    known: dict[str, object] = {**BUILT_IN, **PARTS, **_registered}
    return next((name for name, entry in known.items() if entry in (path, kind)), None)
