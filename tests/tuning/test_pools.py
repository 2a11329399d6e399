import os
import signal
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from dissensus.corpus.dataset import Holdout
from dissensus.errors import InputError
from dissensus.models.base import Callback, Setup
from dissensus.tuning.fitting import run_task
from dissensus.tuning.pools import open_pool, processes
from dissensus.tuning.pools.processes import ProcessPool, worker_environments
from dissensus.tuning.task import FitTask, TuningData
from tests.models.test_families import CLASSES, planted


@pytest.mark.parametrize(("asked", "threads"), [("", "5"), ("2", "2"), ("64", "5")])
def test_workers_divide_the_cores_and_get_a_gpu_each(monkeypatch, asked, threads):
    monkeypatch.setattr(processes, "available_cores", lambda: 16)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    environments = worker_environments(3, ["4", "7"])
    assert [found["CUDA_VISIBLE_DEVICES"] for found in environments] == ["4", "7", ""]
    assert {found["OMP_NUM_THREADS"] for found in environments} == {threads}


def test_a_local_pool_outlives_a_worker_and_keeps_neural_trials_to_its_gpus():
    data = TuningData("planted", planted(0), Holdout(planted(1), np.ones(240, bool)))
    task = FitTask("lr", Setup(classes=CLASSES), [{"C": 2}], data)
    with closing(ProcessPool(1, ["0"])) as pool:
        os.kill(pool._workers[0].process.pid, signal.SIGKILL)
        pool.submit(task, Callback())
        assert not pool.has_room(neural=True)
        _, [fit] = pool.next_done()
        assert np.array_equal(fit.predictions.raw, run_task(task, Callback())[0].predictions.raw)

        pool.submit(replace(task, variants=[{"C": -1}]), Callback())
        with pytest.raises(InputError, match="greater than 0"):
            pool.next_done()
    with closing(ProcessPool(2, ["0"])) as pool:
        pool.submit(replace(task, family="gru", data=None), Callback())
        assert (pool.has_room(neural=True), pool.has_room(neural=False)) == (False, True)


@pytest.mark.parametrize("address", ["tpc://127.0.0.1:8786", "127.0.0.1", "tcp://127.0.0.1:port"])
def test_a_malformed_scheduler_address_is_refused(address):
    with pytest.raises(InputError, match="such as tcp://"):
        open_pool(1, address, neural=False)
