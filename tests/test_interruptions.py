import numpy as np
import pytest

from tests import interruptions


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    study = interruptions.write_study(tmp_path_factory.mktemp("unbroken"))
    status, errors, writes = interruptions.run(study)
    assert status == 0, errors
    return interruptions.final_state(study.parent), writes


@pytest.mark.parametrize(
    ("ways", "workers", "gap"),
    [(["kill", "full disk", "kill", "ctrl-c"], 1, 0.35), (["kill", "ctrl-c"], 2, 0.7)],
)
def test_the_same_command_finishes_a_stopped_study_as_if_nothing_had_happened(
    unbroken, tmp_path, ways, workers, gap
):
    expected, writes = unbroken
    study = interruptions.write_study(tmp_path)
    stops = interruptions.interrupt_until_done(study, np.random.default_rng(1), ways, gap * writes, workers)
    assert set(stops) == set(ways)
    assert interruptions.final_state(tmp_path, stops.total(), workers) == expected
