"""The main job on a real cohort that ships with the package."""

from pathlib import Path

from fewmark.api.out_folder import check_out
from fewmark.api.results import Results
from fewmark.api.running.plan import make_plan
from fewmark.api.running.run import run
from fewmark.data.findings import Findings
from fewmark.data.io.read_cohort import read_cohort
from fewmark.data.results import MODEL
from fewmark.model.calls import NO_CALL
from fewmark.runtime.runner import Runner

DATA = Path(__file__).parents[1] / "demo_data"
CREDIT = (
    "Data: Khan et al., Nat Med 2001;7:673 (four small round blue cell tumours), with Gene Ontology terms (CC BY 4.0)."
)


def demo(out: str | Path | None = None, *, progress: bool = False) -> Results:
    """Run the main job on a real sarcoma cohort that comes with fewmark.

    A panel is discovered on the 63 training samples of Khan et al. (2001). Its model then predicts their 20 blind
    samples, and 5 samples that belong to none of the classes.

    Parameters
    ----------
    out : str or Path, optional
        A new or empty folder for the report, tables and models. By default nothing is written.
    progress : bool, default False
        Whether to show progress bars.

    Returns
    -------
    Results
        The results of `discover`, with the further tables `blind` and `outsiders`.

    Examples
    --------
    >>> import fewmark
    >>> results = fewmark.demo()
    >>> len(results.held_out), len(results.blind), len(results.outsiders)
    (63, 20, 5)
    """
    check_out(out)
    cohort = read_cohort(DATA / "matrix.tsv.gz", DATA / "samples.tsv", "label")
    options = {"where": "split=train", "annotation": DATA / "genes.tsv", "gene_sets": [DATA / "go.gmt.gz"]}
    plan = make_plan("discover", cohort, None, None, ["default"], options)

    def work(runner: Runner) -> Findings:
        found = plan.carry_out(runner)
        model, unseen = found.models[MODEL], cohort.subset(cohort.column("split").to_numpy() == "test")
        blind, outsiders = model.predict(unseen), model.predict(read_cohort(DATA / "outsiders.tsv.gz"))
        blind.insert(1, "label", unseen.labels)
        facts = {
            "blind": {
                "n": len(blind),
                "predicted_right": (blind["predicted"] == blind["label"]).sum(),
                "called": (blind["call"] != NO_CALL).sum(),
                "repeats_of_training": blind["sample"][model.fingerprints.recognise(unseen)].tolist(),
                "called_right": (blind["call"] == blind["label"]).sum(),
            },
            "outsiders": {"n": len(outsiders), "declined": (outsiders["call"] == NO_CALL).sum()},
            "notes": [CREDIT, *found.facts["notes"]],
        }
        found.add(Findings(facts, {"blind": blind, "outsiders": outsiders}))
        return found

    return run(work, ("demo", plan.identity), out, progress=progress)
