import os
import signal
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from dissensus import cores
from dissensus.corpus.dataset import Holdout
from dissensus.errors import InputError
from dissensus.models.base import Callback, Setup
from dissensus.tuning.fitting import run_task
from dissensus.tuning.pools import machine, open_pool, processes
from dissensus.tuning.pools.processes import ProcessPool, worker_environments
from dissensus.tuning.task import FitTask, TuningData
from tests.models.test_families import CLASSES, planted


@pytest.mark.parametrize(("asked", "threads"), [("", "5"), ("2", "2"), ("64", "5")])
def test_workers_divide_the_cores_and_get_a_gpu_each(monkeypatch, asked, threads):
    monkeypatch.setattr(processes, "available_cores", lambda: 16)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    environments = worker_environments(["4", "7", ""])
    assert [found["CUDA_VISIBLE_DEVICES"] for found in environments] == ["4", "7", ""]
    assert {found["OMP_NUM_THREADS"] for found in environments} == {threads}


def test_a_local_pool_outlives_a_worker_and_keeps_neural_trials_to_its_gpus():
    data = TuningData("planted", planted(0), Holdout(planted(1), np.ones(240, bool)))
    task = FitTask("lr", Setup(classes=CLASSES), [{"C": 2}], data)
    with closing(ProcessPool(["0"])) as pool:
        os.kill(pool._workers[0].process.pid, signal.SIGKILL)
        pool.submit(task, Callback())
        assert not pool.has_room(neural=True)
        _, [fit] = pool.next_done()
        assert np.array_equal(fit.predictions.raw, run_task(task, Callback())[0].predictions.raw)

        pool.submit(replace(task, variants=[{"C": -1}]), Callback())
        with pytest.raises(InputError, match="greater than 0"):
            pool.next_done()
    with closing(ProcessPool(["0", ""])) as pool:
        pool.submit(replace(task, family="gru", data=None), Callback())
        assert (pool.has_room(neural=True), pool.has_room(neural=False)) == (False, True)
    with closing(ProcessPool(["0", ""])) as pool:
        pool.submit(task, Callback())
        assert (pool.has_room(neural=True), pool.has_room(neural=False)) == (True, False)


H100, T4 = "Default, 81000", "Default, 15000"


@pytest.mark.parametrize(
    ("cards", "ours", "asked", "fits", "expected"),
    [
        ([H100], True, 0, (400, 50), ["0"] * 3 + [""] * 5),
        ([H100], True, 0, (0, 50), ["0"] * 3),
        ([H100], True, 0, (2, 1), ["0", "", ""]),
        ([H100] * 2, True, 4, (400, 50), ["0", "1", "0", ""]),
        ([H100] * 2, True, 2, (400, 50), ["0", "1"]),
        ([T4], True, 0, (400, 50), ["0"] + [""] * 7),
        (["Exclusive_Process, 81000"], True, 0, (0, 50), ["0"]),
        (["Default, [N/A]"], True, 0, (0, 50), ["0"]),
        ([H100], True, 1, (400, 50), [None]),
        ([H100], False, 0, (400, 50), [None]),
        ([], True, 0, (400, 50), [None]),
        ([], True, 99, (400, 50), [None] * 8),
    ],
)
def test_the_workers_that_a_machine_of_eight_cores_gets(
    monkeypatch, tmp_path, cards, ours, asked, fits, expected
):
    (tool := tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\n" + "".join(f"echo '{card}'\n" for card in cards)
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("torch.cuda.device_count", lambda: len(cards))
    monkeypatch.setattr("torch.cuda.is_available", lambda: bool(cards))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=64e9))
    monkeypatch.setattr(machine, "available_cores", lambda: 8)
    monkeypatch.setattr(cores, "_claimed", ours)
    assert machine.assign_gpus(asked, *fits, model_bytes=440_000_000) == expected


def test_a_card_that_torch_cannot_use_leaves_all_cores_to_one_trial(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr(machine, "available_cores", lambda: 8)
    monkeypatch.setattr(cores, "_claimed", True)
    assert machine.assign_gpus(0, 400, 50, model_bytes=440_000_000) == [None]


@pytest.mark.parametrize("address", ["tpc://127.0.0.1:8786", "127.0.0.1", "tcp://127.0.0.1:port"])
def test_a_malformed_scheduler_address_is_refused(address):
    with pytest.raises(InputError, match="such as tcp://"):
        open_pool(1, address, 1, 0, 0)
