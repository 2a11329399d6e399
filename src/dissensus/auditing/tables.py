"""The audit page's tables, with every cell as it should read."""

import pandas as pd

from dissensus.auditing.annotators import FEWEST_SHARED_VOTES
from dissensus.auditing.estimates import Record
from dissensus.auditing.wording import quoted, signed, vote_list, with_ends
from dissensus.render.formats import UNDEFINED, count, number, p_value, percent

MOST_BOUNDARIES = 15
MOST_PATTERNS = 15
MOST_ANNOTATORS = 300
_EXTREMES = 5


def scopes(figures: Record) -> dict[str, Record]:
    """The whole corpus, then each published split."""
    return {"All": figures, **{name.capitalize(): part for name, part in figures["splits"].items()}}


def overview(audit: Record) -> pd.DataFrame:
    def column(part: Record) -> dict[str, str]:
        agreement = part["agreement"]
        return {
            "Items": count(part["items"]),
            "Votes": count(part["votes"]),
            "One vote only": count(part["single_vote"]),
            "Unanimous": count(part["unanimous"]),
            "Majority, with dissent": count(part["split_majority"]),
            "Plurality, no majority": count(part["plurality_only"]),
            "Tied": count(part["ties"]),
            "Rate of disagreement": with_ends(part["disagreement_rate"], percent),
            "Pairs of votes that match": percent(agreement["pairwise"]),
            "Krippendorff's alpha, nominal": with_ends(agreement["alpha_nominal"]),
            "Krippendorff's alpha, ordinal": with_ends(agreement["alpha_ordinal"]),
            "Fleiss' kappa": number(agreement["fleiss_kappa"]),
        }

    table = pd.DataFrame({name: column(part) for name, part in scopes(audit).items()})
    return table[(table != UNDEFINED).any(axis=1)].reset_index(names="Figure")


def patterns(audit: Record) -> pd.DataFrame:
    rows = [
        (
            vote_list(row["votes"], audit["counted"]),
            count(row["items"]),
            percent(row["items"] / audit["items"]),
        )
        for row in audit["patterns"][:MOST_PATTERNS]
    ]
    return pd.DataFrame(rows, columns=["Votes", "Items", "Share"])


def classes(part: Record) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "Class": row["class"],
            "Rate": with_ends(row["rate"], percent),
            "Disagreed": f"{count(row['disagreed'])} of {count(row['comparable'])}",
            "Items": count(row["items"]),
            "Votes": percent(row["vote_share"]),
        }
        for row in part["by_class"]
    )
    return table if part["comparable"] else table.drop(columns=["Disagreed", "Rate"])


def boundaries(part: Record) -> pd.DataFrame:
    rows = [
        (" / ".join(row["classes"]), count(row["items"]), with_ends(row["share"], percent))
        for row in part["boundaries"][:MOST_BOUNDARIES]
    ]
    rest = {
        "Other pairs of classes": sum(row["items"] for row in part["boundaries"][MOST_BOUNDARIES:]),
        "Three classes or more": part["three_or_more_classes"],
    }
    rows += [(name, count(size), percent(size / part["disagreed"])) for name, size in rest.items() if size]
    return pd.DataFrame(rows, columns=["Boundary", "Items", "Share of disagreement"])


def rated(annotators: Record) -> list[Record]:
    """Those with enough shared items, by their lean down or else from the least agreeing up."""
    people = [person for person in annotators["each"] if person["shared"] >= FEWEST_SHARED_VOTES]
    if annotators["strictness"]:
        return sorted(people, key=lambda person: -person["strictness"]["value"])
    return sorted(people, key=lambda person: person["agreement"])


def extreme_annotators(annotators: Record) -> pd.DataFrame:
    people = rated(annotators)
    if len(people) > 2 * _EXTREMES:
        people = people[:_EXTREMES] + people[-_EXTREMES:]
    return _annotator_rows(people, annotators)


def busiest_annotators(annotators: Record) -> pd.DataFrame:
    return _annotator_rows(annotators["each"][:MOST_ANNOTATORS], annotators)


def _annotator_rows(people: list[Record], annotators: Record) -> pd.DataFrame:
    def tendency(person: Record) -> dict[str, str]:
        if annotators["strictness"]:
            return {_towards(annotators): with_ends(person["strictness"], signed)}
        return {"Leans towards": _lean(person["lean"], 1), "Leans away from": _lean(person["lean"], -1)}

    return pd.DataFrame(
        {
            "Annotator": person["annotator"],
            "Votes": count(person["votes"]),
            **tendency(person),
            "Agreement": percent(person["agreement"]),
            "Kappa": number(person["kappa"]),
        }
        for person in people
    )


def _towards(annotators: Record) -> str:
    """Whether that is strict or lenient depends on what the class means, so it is named."""
    return f"Lean towards {quoted(annotators['strictness']['towards'])}"


def controls(figures: Record) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Annotator": row["annotator"],
            "Right": f"{count(row['correct'])} of {count(row['answers'])}",
            "Score": with_ends(row["score"], percent),
        }
        for row in figures["each"][:MOST_ANNOTATORS]
    )


def _lean(lean: dict[str, float] | None, direction: int) -> str:
    if lean is None:
        return UNDEFINED
    name = max(lean, key=lambda name: direction * lean[name])
    return f"{name} ({100 * lean[name]:+.1f})" if abs(lean[name]) >= 0.0005 else "no class"


def attributes(annotators: Record) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Attribute": row["attribute"],
            "Value": row["value"],
            "Annotators": count(row["annotators"]),
            **({_towards(annotators): with_ends(row["strictness"], signed)} if row["strictness"] else {}),
            "Agreement": with_ends(row["agreement"], percent),
        }
        for row in annotators["by_attribute"]
    )


def rationales(figures: Record) -> pd.DataFrame:
    def mean_of(pairs: Record) -> str:
        return f"{number(pairs['mean'])} [{count(pairs['pairs'])} pairs]"

    return pd.DataFrame(
        {
            "Split": scope,
            "Pairing": pairing,
            "Items": count(row["items"]),
            "Different labels": mean_of(row["different_label"]),
            "Same label": mean_of(row["same_label"]),
            "0.3 or more": percent(row["different_label"]["at_least_0.3"]),
            "0.5 or more": percent(row["different_label"]["at_least_0.5"]),
            "p, two-sided": p_value(row["p_two_sided"]),
            "p, one-sided": p_value(row["p_different_is_lower"]),
        }
        for scope, part in scopes(figures).items()
        for pairing, row in (("Complete items", part["complete"]), ("By position", part["by_position"]))
    )


def duplicates(figures: Record) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Compared": name,
            "Repeated texts": count(row["texts"]),
            "Items": count(row["items"]),
            "With different labels": count(row["conflicting"]),
            **({} if row["crossing"] is None else {"Crossing the split": count(row["crossing"])}),
        }
        for name, row in (
            ("Letter for letter", figures["identical"]),
            ("With near-copies", figures["after_cleaning"]),
        )
    )


def different_texts(copies: Record, texts: dict[int, str]) -> list[str]:
    return list(dict.fromkeys(texts[item["position"]] for item in copies["items"]))
