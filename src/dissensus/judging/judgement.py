"""The candidates' figures, as text and as JSON."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, located, printable
from dissensus.judging.candidates import Named, find_candidates
from dissensus.judging.figures import SIDES, Figures, Verdict, measure
from dissensus.render.formats import counted, with_interval
from dissensus.render.table import Cell, Difference, Table, to_text
from dissensus.stats.bootstrap import Estimate

_TITLES = {"agreement": "Agreement", "kappa": "Kappa", "kappa_quadratic": "Quadratic kappa", "f1": "F1"}
_FEWEST_HUMANS = 3


@dataclass(frozen=True, repr=False)
class Judgement:
    """`to_dict()` is what `dissensus judge --json` prints, and `summary()` what it prints without."""

    corpus: str
    simulated: bool
    epsilon: float
    candidates: dict[str, Figures]

    def to_dict(self) -> dict[str, Any]:
        candidates = {name: _plain(figures) for name, figures in self.candidates.items()}
        return {**vars(self), "candidates": candidates}

    def summary(self) -> str:
        title = f"{self.corpus}{' (simulated data)' * self.simulated}: epsilon {self.epsilon:g}"
        blocks = [block for name, figures in self.candidates.items() for block in _blocks(name, figures)]
        return "\n\n".join([printable(title), *blocks])

    __repr__ = summary


def judge_corpus(corpus: Corpus, spec: CorpusSpec, named: Named, epsilon: float, home: str = "") -> Judgement:
    """`spec` is how the corpus was read."""
    if not 0 <= epsilon < 1:
        raise InputError(f"--epsilon must be from 0 to below 1, and is usually 0.1 to 0.2; got {epsilon}.")
    if not corpus.counted:
        raise InputError(f"{corpus.name} holds shares without vote counts. Name the counts with --total.")
    humans, candidates = find_candidates(corpus, spec, named, home)
    figures = {}
    for name, candidate in candidates.items():
        with located(f"candidate '{name}'"):
            figures[name] = measure(humans, candidate, epsilon)
    if not any(found.measures for found in figures.values()):
        raise InputError(
            " ".join(f"candidate '{name}': {found.untested}." for name, found in figures.items())
        )
    return Judgement(corpus.name, corpus.simulated, epsilon, figures)


def _blocks(name: str, figures: Figures) -> Iterator[str]:
    if verdict := figures.verdict:
        replaced, tested = int(verdict.test.replaced.sum()), len(verdict.test.humans)
        lines = [
            f"{name} {'passes' if verdict.test.passed else 'fails'}: it can stand in for {replaced:,} of "
            f"{counted(tested, 'annotator')}, on {figures.items:,} items.",
            f"Winning rate {with_interval(verdict.winning_rate)}; "
            f"advantage {with_interval(verdict.advantage)}.",
        ]
        lines += [f"With fewer than {_FEWEST_HUMANS} annotators, that says little."] * (
            tested < _FEWEST_HUMANS
        )
    else:
        lines = [f"{name} is not tested: {figures.untested}."]
    if baseline := figures.baseline_verdict:
        outcome = (
            "passes, so a pass here shows little: go by kappa and F1" if baseline.test.passed else "fails"
        )
        lines.append(
            f"The baseline, always '{figures.baseline}', {outcome} (winning rate "
            f"{baseline.winning_rate.value:.3f}, advantage {baseline.advantage.value:.3f})."
        )
    if figures.learnt and figures.measures:
        lines.append(f"Left out: {counted(figures.learnt, 'item')} that it has learnt, or their near-copies.")
    if figures.class_of:
        changed = (f"'{label}' as '{name}'" for label, name in figures.class_of.items() if label != name)
        lines.append(f"As in its task, the humans' votes count {', '.join(changed)}.")
    if figures.invalid:
        lines.append(f"Counted as wrong: {counted(figures.invalid, 'label')} outside the classes.")
    yield "\n  ".join(map(printable, lines))
    if figures.measures:
        rows: list[list[Cell]] = [
            [_TITLES[kind], part, size, own, humans, Difference(*lead), constant]
            for (kind, part), (size, (own, humans, constant, lead)) in figures.measures.items()
        ]
        header = ["Measure", "Of", "Items", "Candidate", "Humans", "Difference", "Baseline"]
        yield to_text(
            Table("judge", "Against a human's vote on the same item, with 95% intervals", header, rows)
        )


def _plain(figures: Figures) -> dict[str, Any]:
    found: dict[str, Any] = {"items": figures.items, "learnt": figures.learnt, "invalid": figures.invalid}
    found |= _verdict(figures.verdict) | {
        "untested": figures.untested or None,
        "class_of": figures.class_of or None,
    }
    baseline = {"label": figures.baseline or None, **_verdict(figures.baseline_verdict)}
    measures: dict[str, dict] = {}
    for (kind, part), (size, estimates) in (figures.measures or {}).items():
        sides = [
            _estimate(side, value) for side, value in zip((*SIDES, "difference"), estimates, strict=True)
        ]
        measures.setdefault(kind, {})[part] = {
            "items": size,
            **{k: v for side in sides for k, v in side.items()},
        }
    keys = ("items", "human_wins", "candidate_wins", "p_values", "replaced")
    test = figures.verdict and figures.verdict.test
    annotators = {
        name: {key.replace("values", "value"): vars(test)[key][index].item() for key in keys}
        for index, name in enumerate(figures.annotators)
    }
    return {**found, "baseline": baseline, **measures, "annotators": annotators}


def _verdict(verdict: Verdict | None) -> dict[str, Any]:
    undefined = Estimate(math.nan, math.nan, math.nan)
    return {
        "passed": verdict and verdict.test.passed,
        **_estimate("winning_rate", verdict.winning_rate if verdict else undefined),
        **_estimate("advantage", verdict.advantage if verdict else undefined),
    }


def _estimate(name: str, estimate: Estimate) -> dict[str, Any]:
    value, *ends = (None if math.isnan(number) else number for number in estimate)
    return {name: value, f"{name}_ci": None if None in ends else ends}
