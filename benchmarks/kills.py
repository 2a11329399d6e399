"""Stop a small study of simulated votes at seeded points, again and again, and check each outcome.

python -m benchmarks.kills --kills 50
"""

import argparse
import os
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ |= {"OMP_NUM_THREADS": "1", "MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "WARNING"}
os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "false"


def main() -> None:
    import numpy as np

    from tests import interruptions

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50, help="the least number of kill -9")
    wanted = parser.parse_args().kills
    total: Counter[str] = Counter()
    differing = 0
    with TemporaryDirectory() as folder:
        study = interruptions.write_study(Path(folder) / "unbroken")
        _, _, writes = interruptions.run(study)
        expected = interruptions.final_state(study.parent)
        for seed in count():
            study, workers = interruptions.write_study(Path(folder) / str(seed)), 2 if seed % 4 == 3 else 1
            ways = ["kill"] if seed % 2 else ["kill", "ctrl-c", "kill", "full disk"]
            stops = interruptions.interrupt_until_done(
                study, np.random.default_rng(seed), ways, writes / 4, workers
            )
            same = interruptions.final_state(study.parent, stops.total(), workers) == expected
            total, differing = total + stops, differing + (not same)
            print(
                f"seed {seed}, --workers {workers}: {dict(stops)}, {'same' if same else 'DIFFERENT'}",
                flush=True,
            )
            if total["kill"] >= wanted:
                break
    print(
        f"{dict(total)} in {seed + 1} studies of {writes:,} writes; {differing} differ from the unbroken one"
    )


if __name__ == "__main__":
    main()
