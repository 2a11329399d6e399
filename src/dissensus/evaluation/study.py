"""All analyses of one study."""

import pandas as pd

from dissensus.evaluation.annotators import GroupScore, champion_groups
from dissensus.evaluation.choice import rank_conditions
from dissensus.evaluation.comparisons import (
    choice_contrasts,
    condition_contrasts,
    gap_contrasts,
    model_contrasts,
)
from dissensus.evaluation.duels import duel
from dissensus.evaluation.factorial import factorial_contrasts
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.human import human_references
from dissensus.evaluation.juries import jury_figures
from dissensus.evaluation.metadata import metadata_gains, permutation_contrasts, tier_contrasts
from dissensus.evaluation.repeats import cost_table, seed_scores
from dissensus.evaluation.results import StudyResults
from dissensus.evaluation.review import review_figures, review_frame
from dissensus.evaluation.rows import Contrast, Score, corrected, tidy
from dissensus.evaluation.scoring import score_cells
from dissensus.evaluation.subgroups import champion_subgroups, subgroup_frame
from dissensus.stats.bootstrap import Estimate


class Analysis(HeldOut):
    def __init__(self, results: StudyResults) -> None:
        super().__init__(results)
        self.fair_champions = {name: e for name, e in self.champions.items() if not self.study.leaking(name)}
        # For wording. The conditions' own differ only in where a class stands among their classes.
        self.measure, self.test_set_measure = (
            self.objective(self.conditions[0]),
            self.by_test_set(self.conditions[0]),
        )
        self.rankings = rank_conditions(self)
        self.scores = score_cells(self)
        self.human = human_references(self)
        self.gains = metadata_gains(self)
        self.juries = jury_figures(self)
        self.seeds = seed_scores(self)
        self.review = [found for cell in self.cells.values() if (found := review_figures(self, cell))]
        self.subgroups = champion_subgroups(self)
        self.annotator_groups = champion_groups(self)
        self.duels = [duel(self, found) for found in results.incumbents if found.condition in self.champions]
        self.contrasts = [
            *corrected([found.test.contrast for found in self.duels if found.test]),
            *factorial_contrasts(self),
            *model_contrasts(self),
            *(contrast for ranking in self.rankings for contrast in choice_contrasts(self, ranking)),
            *condition_contrasts(self),
            *gap_contrasts(self),
            *(gain.contrast for gain in self.gains),
            *tier_contrasts(self),
            *permutation_contrasts(self),
            *(figure.contrast for figure in self.juries),
            *(contrast for reference in self.human for contrast in reference.contrasts),
        ]
        self._scores = {(s.condition, s.tested_on, s.model, s.slice, s.metric): s for s in self.scores}

    def score(
        self, condition: str, model: str, metric: str = "", part: str = "all", tested_on: str = ""
    ) -> Estimate | None:
        """By default the objective. None where the cell or the slice `part` is missing."""
        metric = metric or self.objective(condition).name
        found = self._scores.get((condition, tested_on or condition, model, part, metric))
        return found.estimate if found else None

    def baseline_score(self, condition: str, metric: str = "", part: str = "all") -> Estimate | None:
        return self.score(condition, self.study.baseline, metric, part)

    def select(self, contrast: str, **fields: str) -> list[Contrast]:
        wanted = {"contrast": contrast, **fields}.items()
        return [row for row in self.contrasts if all(getattr(row, name) == value for name, value in wanted)]

    def find(self, contrast: str, **fields: str) -> Contrast | None:
        return next(iter(self.select(contrast, **fields)), None)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tidy tables, by the name of their file."""
        contrasts = tidy(self.contrasts, Contrast)
        leaking = [name for name in self.study.conditions if self.study.leaking(name)]
        contrasts["leaking"] = contrasts[["condition", "versus_condition"]].isin(leaking).any(axis=1)
        tables = {"results": tidy(self.scores, Score), "contrasts": contrasts, "costs": cost_table(self)}
        tables |= {"review": review_frame(self.review)} if self.review else {}
        if groups := {c: tidy(rows, GroupScore) for c, rows in self.annotator_groups.items() if rows}:
            tables["annotators"] = pd.concat(groups, names=["condition"]).reset_index("condition")
        return tables | ({"subgroups": subgroup_frame(self, self.subgroups)} if self.subgroups else {})
