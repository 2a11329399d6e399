"""Evaluations give the same scores, answers and models wherever they run."""

import pandas as pd

import dissensus
from dissensus.steps import evaluate
from dissensus.steps.evaluation_task import EvaluationTask
from dissensus.tuning.pools import SerialPool, open_pool


class Elsewhere(SerialPool):
    remote = True


def test_local_and_remote_workers_give_the_serial_results(tmp_path, write_study, runs_of, monkeypatch):
    monkeypatch.setattr(evaluate, "_TOO_FEW_FOR_WORKERS", 0)
    monkeypatch.setattr("dissensus.tuning.pools.machine.available_cores", lambda: 2)
    conditions = {"majority": {}, "soft": {"target": "soft"}}
    pools = {"serial": SerialPool, "remote": Elsewhere, "local": lambda: open_pool(2, "", 2, 0, 0)}
    found = []
    for name, pool in pools.items():
        monkeypatch.setattr(evaluate, "open_pool", lambda *_, pool=pool: pool())
        if name == "local":
            monkeypatch.setattr(EvaluationTask, "_evaluate", None)  # this process can no longer do it
        dissensus.run(write_study(home := tmp_path / name, conditions=conditions), home=home)
        scores = {run.data.tags["condition"]: run.data.metrics for run in runs_of(home, "evaluate")}
        answers = dissensus.load("models:/small-soft@champion", home=home).answer(["lovely", "awful soup"])
        found.append((pd.DataFrame(scores).filter(regex="^(val|test)_", axis=0), answers))
    assert found[0][0].shape[1] == 2
    for scores, answers in found[1:]:
        pd.testing.assert_frame_equal(scores, found[0][0], check_like=True)
        pd.testing.assert_frame_equal(answers, found[0][1])
