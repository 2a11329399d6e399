"""Each annotator's score on the control tasks, whose right answers the requester knew."""

from dissensus.auditing.annotators import MOST_LISTED
from dissensus.auditing.estimates import Record, share
from dissensus.corpus.corpus import Corpus


def measure_controls(corpus: Corpus) -> Record | None:
    """The lowest score comes first."""
    if corpus.controls is None or corpus.controls.empty:
        return None
    each = corpus.controls.groupby("annotator")["correct"].agg(answers="size", correct="sum", score="mean")
    each = each.sort_values(["score", "answers"], ascending=[True, False], kind="stable")
    return {
        "answers": each["answers"].sum(),
        "correct": int(each["correct"].sum()),
        "each": [
            {"annotator": name, "answers": n, "correct": int(right), "score": share(int(right), n)}
            for name, n, right, _ in each[:MOST_LISTED].itertuples()
        ],
    }
