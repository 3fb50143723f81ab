"""fewmark demo"""

from pathlib import Path

from fewmark.cli.console import say, show_table
from fewmark.cli.options import Out
from fewmark.cli.summary import print_summary
from fewmark.cli.warm_up import ready_for_report


def demo(out: Out = Path("fewmark-demo")) -> None:
    """Run the main job on a real sarcoma cohort, and predict its blind samples."""
    with ready_for_report():
        from fewmark.api import demo as api

        say(api.CREDIT)
        results = api.demo(out, progress=True)
    blind, outsiders = results.summary["blind"], results.summary["outsiders"]
    say(
        f"\n{blind['n']} blind samples: {blind['predicted_right']} predicted right; "
        f"{blind['called']} got a call, {blind['called_right']} of them right.",
        "bold",
    )
    show_table(results.blind[["sample", "label", "predicted", "confidence", "call"]])
    if repeats := blind["repeats_of_training"]:
        say(f"Not truly blind, since a training sample has nearly the same values: {', '.join(repeats)}.")
    say(f"\n{outsiders['n']} samples of none of the classes: {outsiders['declined']} declined.", "bold")
    show_table(results.outsiders[["sample", "call"]].assign(reason=results.outsiders["reason"].str.split(":").str[0]))
    print_summary(results)
