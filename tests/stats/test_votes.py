from collections import Counter

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cityblock, jensenshannon
from sklearn.metrics import f1_score

from dissensus.stats.metrics import METRICS, metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.truth import Tally
from dissensus.stats.votes import HeldOutVotes
from tests.stats.drawn import drawn, scored

_, PROBABILITIES = drawn(200)
COUNTS = np.random.default_rng(0).multinomial(np.arange(200) % 5 + 1, PROBABILITIES)


def test_vote_share_statistics_match_scipy():
    shares = COUNTS / COUNTS.sum(axis=1, keepdims=True)
    of_votes, of_model = stats.entropy(shares, axis=1), stats.entropy(PROBABILITIES, axis=1)
    given = scored(Tally(COUNTS).plurality, PROBABILITIES, votes=COUNTS)
    ours = {metric.name: metric.value(given) for metric in METRICS if metric.name.startswith("vote_")}
    assert ours == pytest.approx(
        {
            "vote_cross_entropy": np.mean(of_votes + stats.entropy(shares, PROBABILITIES, axis=1)),
            "vote_jensen_shannon": np.mean(jensenshannon(shares, PROBABILITIES, 2, axis=1) ** 2),
            "vote_manhattan": np.mean(list(map(cityblock, shares, PROBABILITIES))),
            "vote_wasserstein": np.mean(
                [
                    stats.wasserstein_distance(range(3), range(3), *pair)
                    for pair in zip(shares, PROBABILITIES, strict=True)
                ]
            ),
            "vote_entropy_correlation": stats.pearsonr(of_votes, of_model).statistic,
        }
    )


def test_held_out_votes_match_a_loop_over_the_votes():
    cases, skipped = [], Counter()
    for counts, answer in zip(COUNTS, PROBABILITIES.argmax(axis=1), strict=True):
        votes = np.repeat(range(3), counts).tolist()
        for index, vote in enumerate(votes):
            ranked = Counter(votes[:index] + votes[index + 1 :]).most_common()
            if not ranked or (len(ranked) > 1 and ranked[0][1] == ranked[1][1]):
                skipped["tied" if ranked else "alone"] += 1
            else:
                cases.append((ranked[0][0], vote, answer))
    labels, by_annotator, by_model = np.array(cases).T
    held_out = HeldOutVotes(COUNTS, "abc")
    assert (held_out.scored, held_out.tied, held_out.alone) == (len(cases), skipped["tied"], skipped["alone"])
    for model, answers in ((None, by_annotator), (Predictions.of(PROBABILITIES, "abc"), by_model)):
        (ours,) = held_out.statistic(metrics_for("abc")["f1_weighted"], model)(np.ones((200, 1)))
        assert ours == pytest.approx(f1_score(labels, answers, average="weighted"))
