import numpy as np
import pytest

from dissensus.stats.truth import NO_LABEL, Tally


@pytest.mark.parametrize(
    ("counts", "unanimous", "majority", "plurality"),
    [
        ([3, 0, 0], True, True, 0),
        ([0, 1, 0], False, True, 1),
        ([1, 0, 2], False, True, 2),
        ([1, 2, 1], False, False, 1),
        ([1, 1, 1], False, False, NO_LABEL),
        ([2, 2, 1], False, False, NO_LABEL),
    ],
)
def test_definitions(counts, unanimous, majority, plurality):
    tally = Tally(np.array([counts], float))
    assert (tally.unanimous[0], tally.majority[0], tally.plurality[0]) == (unanimous, majority, plurality)
