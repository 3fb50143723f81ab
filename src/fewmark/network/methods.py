"""The methods by name."""

from fewmark.network.machines import RANN, RELM, RSVM, SingleELM
from fewmark.network.rankers import DegreeRanker, GeneRanker, WalkRanker
from fewmark.network.stack import NetworkStack

METHODS: dict[str, type[GeneRanker]] = {
    "stack": NetworkStack,
    "relm": RELM,
    "elm": SingleELM,
    "rsvm": RSVM,
    "rann": RANN,
    "walk": WalkRanker,
    "degree": DegreeRanker,
}
BASELINES = ("walk", "degree")
#: The AUC and AUPR that the paper reports for osteosarcoma, on its own network, against balanced negatives.
PUBLISHED = {"relm": (0.889, 0.887), "elm": (0.761, 0.684), "rsvm": (0.865, 0.841), "rann": (0.876, 0.849)}
