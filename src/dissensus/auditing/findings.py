"""What an audit's figures say, in plain sentences."""

from collections.abc import Iterator

from dissensus.auditing.annotators import FEWEST_SHARED_VOTES
from dissensus.auditing.estimates import Record
from dissensus.auditing.wording import between, p_clause, quoted, signed, with_ends
from dissensus.corpus.corpus import Reading
from dissensus.errors import printable
from dissensus.render.formats import count, counted, number, percent
from dissensus.stats.significance import ALPHA

Finding = tuple[str, str]  # a headline and its evidence

# Krippendorff's customary thresholds for reliable labels and for tentative conclusions.
_RELIABLE, _TENTATIVE = 0.8, 0.667
_FEWEST_ITEMS_TO_RANK_A_CLASS = 10


def describe_size(audit: Record) -> str:
    parts = [counted(audit["items"], "item")]
    parts.append(counted(audit["votes"], "vote") if audit["counted"] else "vote shares without counts")
    if audit["annotators"]:
        parts.append(counted(audit["annotators"]["count"], "annotator"))
    return ", ".join([*parts, counted(len(audit["classes"]), "class", "classes")])


def describe_reading(audit: Record) -> list[str]:
    return Reading(**audit["read"]).lines(audit["classes"], audit["dropped"])


def summarise(audit: Record) -> str:
    name = audit["name"] + (" (simulated data)" if audit["simulated"] else "")
    lines = [f"{name}: {describe_size(audit)}"]
    lines += [f"  {line}" for line in describe_reading(audit)]
    if audit["alpha"] is not None:
        lines.append(
            f"{count(audit['unanimous'])} unanimous, {count(audit['ties'])} tied, "
            f"Krippendorff's alpha {with_ends(audit['agreement']['alpha_nominal'])}"
        )
        if ordinal := audit["agreement"]["alpha_ordinal"]:
            lines[-1] += f", ordinal {with_ends(ordinal)}"
    lines += [f"- {headline}" for headline, _ in findings(audit)]
    return "\n".join(map(printable, lines))


def findings(audit: Record) -> list[Finding]:
    parts = (_overall, _alpha, _boundary, _classes, _annotators, _controls, _rationales, _duplicates, _gaps)
    return [finding for part in parts for finding in part(audit)]


def _overall(audit: Record) -> Iterator[Finding]:
    rate = percent(audit["disagreement_rate"]["value"])
    ties = f"{counted(audit['ties'], 'item is', 'items are')} tied, with no most-voted class."
    if not audit["comparable"]:
        yield (
            "Agreement cannot be measured: every item has a single label.",
            "Collect a second vote on a random sample of the items to measure it.",
        )
    elif not audit["counted"]:
        yield (
            f"The votes are divided on {rate} of the items.",
            f"{ties} The corpus gives shares without the number of votes, so alpha and unanimity are "
            "unknown: a share of 100% may be one person's vote.",
        )
    else:
        among = "items with two votes or more" if audit["single_vote"] else "items"
        yield (
            f"Annotators disagree on {rate} of the {among}.",
            f"That is {count(audit['disagreed'])} of {count(audit['comparable'])}; {ties}",
        )


def _alpha(audit: Record) -> Iterator[Finding]:
    if audit["alpha"] is None:
        if audit["counted"] and audit["comparable"]:
            yield "Alpha is undefined.", "Every vote that can be compared is for the same class."
        return
    nominal, ordinal = audit["agreement"]["alpha_nominal"], audit["agreement"]["alpha_ordinal"]
    scale = ordinal and len(audit["classes"]) > 2
    judged, name = (ordinal, "ordinal alpha") if scale else (nominal, "alpha")
    evidence = f"Krippendorff's {name} is {with_ends(judged)}, where 0 is chance and 1 is perfect."
    if scale:
        evidence += f" Nominal alpha, which counts a near miss like any other, is {with_ends(nominal)}."
    low, high = judged["ci_low"], judged["ci_high"]
    if low is None:
        headline = "There are too few items, or too little variety, to put an interval on agreement."
    elif low >= _RELIABLE:
        headline = f"Agreement is high: {name} is above the customary {_RELIABLE}."
    elif high < _TENTATIVE:
        headline = f"Agreement is low: {name} is below the customary minimum of {_TENTATIVE}."
    elif low >= _TENTATIVE:
        headline = f"Agreement is fair: {name} is above the customary minimum of {_TENTATIVE}."
    else:
        headline = f"Agreement is borderline: {name} may or may not reach the customary {_TENTATIVE}."
    yield headline, evidence


def _boundary(audit: Record) -> Iterator[Finding]:
    if len(audit["classes"]) < 3 or not audit["disagreed"]:
        return
    if not audit["boundary"] and not audit["boundaries"]:
        return
    classes = audit["boundary"] or audit["boundaries"][0]["classes"]

    def share_at(pair: list[str], part: Record) -> str:
        size = sum(row["items"] for row in part["boundaries"] if row["classes"] == pair)
        return f"{percent(size / part['disagreed'])} ({counted(size, 'item')})"

    pairs, evidence = [classes], []
    if rival := next((row["classes"] for row in audit["boundaries"] if row["classes"] != classes), None):
        pairs.append(rival)
        evidence.append(f"Another {share_at(rival, audit)} is {between(rival)}.")
    if (test := audit["splits"].get("test")) and test["disagreed"]:
        evidence.append(f"In the test split alone: {' and '.join(share_at(pair, test) for pair in pairs)}.")
    yield f"{share_at(classes, audit)} of the disagreement is {between(classes)}.", " ".join(evidence)


def _classes(audit: Record) -> Iterator[Finding]:
    test = audit["chi_square"]
    ranked = sorted(
        (row for row in audit["by_class"] if row["comparable"] >= _FEWEST_ITEMS_TO_RANK_A_CLASS),
        key=lambda row: row["rate"]["value"],
    )
    if not test or len(ranked) < 2:
        return
    least, most = ranked[0], ranked[-1]
    evidence = (
        f"The rate of disagreement runs from {percent(least['rate']['value'])} for {quoted(least['class'])} "
        f"to {percent(most['rate']['value'])} for {quoted(most['class'])} "
        f"(χ² = {test['statistic']:,.1f}, df = {test['df']}, {p_clause(test['p'])})."
    )
    if not test["reliable"]:
        evidence += " Some counts are too small for that test to be trusted."
    if test["p"] < ALPHA:
        yield f"Items labelled {quoted(most['class'])} are disputed most often.", evidence
    else:
        yield "No class is clearly disputed more often than another.", evidence


def _annotators(audit: Record) -> Iterator[Finding]:
    annotators = audit["annotators"]
    if not annotators or not annotators["rated"]:
        return
    rated = f"{counted(annotators['rated'], 'annotator')} with {FEWEST_SHARED_VOTES} shared items or more"
    load = (
        f"Half of the votes come from {count(annotators['load']['annotators_casting_half'])} of the "
        f"{counted(annotators['count'], 'annotator')}."
    )
    if not (strictness := annotators["strictness"]):
        agreement = annotators["agreement"]
        yield (
            f"Annotators match their co-voters {percent(agreement['least'])} to "
            f"{percent(agreement['most'])} of the time.",
            f"That is the range over {rated}. {load}",
        )
    elif differing := strictness["above"] + strictness["below"]:
        yield (
            f"{count(differing)} of {rated} {'draws' if differing == 1 else 'draw'} the line in a different "
            "place from their co-voters.",
            f"Leaning towards {quoted(strictness['towards'])}: {count(strictness['above'])}; "
            f"away from it: {count(strictness['below'])}. The extremes are "
            f"{signed(strictness['range']['most'])} and {signed(strictness['range']['least'])} classes per "
            f"vote. {load}",
        )
    else:
        yield (
            f"No annotator leans clearly more towards {quoted(strictness['towards'])} than the others.",
            f"Tested on {rated}. {load}",
        )


def _controls(audit: Record) -> Iterator[Finding]:
    if controls := audit["controls"]:
        lowest = controls["each"][0]
        yield (
            f"{percent(controls['correct'] / controls['answers'])} of the control answers are right.",
            f"That is {count(controls['correct'])} of {count(controls['answers'])}. The lowest score is "
            f"{count(lowest['correct'])} of {count(lowest['answers'])}, by {quoted(lowest['annotator'])}.",
        )


def _rationales(audit: Record) -> Iterator[Finding]:
    if not audit["rationales"]:
        return
    overlap = audit["rationales"]["complete"]
    gap = overlap["difference"]
    if gap["ci_low"] is None:
        return
    if gap["ci_high"] < 0:
        verdict = "overlap less in the words they mark than those who agree"
    elif gap["ci_low"] > 0:
        verdict = "overlap more in the words they mark than those who agree"
    else:
        verdict = "show no clear difference from those who agree in the words they mark"
    yield (
        f"Annotators who differ {between(audit['rationales']['boundary'])} {verdict}.",
        f"Mean Jaccard overlap is {number(overlap['different_label']['mean'])} with different labels and "
        f"{number(overlap['same_label']['mean'])} with the same label, on "
        f"{counted(overlap['items'], 'item')} where every vote has a rationale. Within an item the "
        f"difference is {with_ends(gap)}.",
    )


def _duplicates(audit: Record) -> Iterator[Finding]:
    identical, alike = audit["duplicates"]["identical"], audit["duplicates"]["after_cleaning"]
    if alike["texts"]:
        evidence = (
            f"That includes near-copies, such as retweets; letter for letter it is "
            f"{count(identical['texts'])}. Texts whose copies got different labels: "
            f"{count(alike['conflicting'])}."
        )
        if alike["crossing"]:
            evidence += (
                f" Texts that cross the published split: {count(alike['crossing'])}. A study does not score "
                "their held-out copies."
            )
        yield f"{counted(alike['texts'], 'text occurs', 'texts occur')} more than once.", evidence
    if crossing := audit["duplicates"]["groups_crossing"]:
        yield (
            f"{counted(crossing, 'group crosses', 'groups cross')} the published split.",
            "A stratified split keeps each group together.",
        )


def _gaps(audit: Record) -> Iterator[Finding]:
    if audit["single_vote"] and audit["comparable"]:
        yield (
            f"{counted(audit['single_vote'], 'item has', 'items have')} only one vote.",
            "An item with one vote counts neither as unanimous nor as disagreed.",
        )
