"""What tracking adds to the quick study's fitting time, and how long --help and a finished study take.

    python benchmarks/overheads.py --data dataset.json [--conditions multiclass-pure]

Tracking is all of `tune` that is not a fit or its scoring: both stores, figures, and saving the models.
"""

import argparse
import os
import statistics
import time
from tempfile import TemporaryDirectory

from commands import DISSENSUS, measure
from harness import in_own_process, print_head, print_row


def tune_seconds(home: str, data: str, conditions: str) -> tuple[float, float, int]:
    """The whole step, the fits in it, and their number."""
    from dissensus.home import find_home
    from dissensus.models import model_class
    from dissensus.steps.tune import tune
    from dissensus.studies.plan import make_plan
    from dissensus.tracking.curated import find_curated
    from dissensus.tracking.store import Store

    plan = make_plan("ambiguity", data=data, conditions=conditions)
    curated = find_curated(Store(find_home(home), "ambiguity"), plan)
    for condition, model in plan.cells:  # an untracked study would import and load these too
        spec = plan.model_spec(model)
        model_class(spec.family)(curated.setup(condition), spec.settings).prepare()
    started = time.perf_counter()
    with curated.store.working():
        tune(plan, curated)
    seconds, trials = time.perf_counter() - started, curated.store.find(step="trial")
    return seconds, sum(trial.metrics["seconds"] for trial in trials), len(trials)


def main() -> None:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "WARNING"}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", default="", help="HateXplain; it is downloaded if this is left out")
    parser.add_argument("--conditions", default="multiclass-pure", help="'' for all, which takes much longer")
    options = parser.parse_args()
    with TemporaryDirectory() as home:
        study = ["ambiguity", "--data", options.data, "--conditions", options.conditions, "--home", home]
        measure(DISSENSUS, "curate", *study)
        whole, fitting, trials = in_own_process(tune_seconds, home, options.data, options.conditions)
        rest, rerun = (measure(DISSENSUS, "run", *study).seconds for _ in range(2))
    print_head("Work", "Wall time")
    print_row(f"{trials} fits", f"{fitting:.0f} s")
    print_row("tracking them", f"{whole - fitting:.1f} s, {(whole - fitting) / fitting:.1%} on top")
    print_row("evaluating, the report and registering", f"{rest:.0f} s")
    print_row("a rerun", f"{rerun:.1f} s")
    print_row(
        "`--help`, median of 5",
        f"{statistics.median(measure(DISSENSUS, '--help').seconds for _ in range(5)):.2f} s",
    )


if __name__ == "__main__":
    main()
