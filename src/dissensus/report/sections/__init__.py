"""The sections of a study's report. Each returns None where the study has nothing for it."""

from collections.abc import Callable

from dissensus.evaluation.study import Analysis
from dissensus.render.content import Section
from dissensus.report.sections.annotators import annotator_section
from dissensus.report.sections.best import best_section
from dissensus.report.sections.cascades import cascade_section
from dissensus.report.sections.choice import choice_section
from dissensus.report.sections.cross_testing import cross_testing_section
from dissensus.report.sections.data import data_section
from dissensus.report.sections.deployed import deployed_section
from dissensus.report.sections.disagreement import disagreement_section
from dissensus.report.sections.factorial import factorial_section
from dissensus.report.sections.human import human_section
from dissensus.report.sections.juries import jury_section
from dissensus.report.sections.metadata import metadata_section
from dissensus.report.sections.models import models_section
from dissensus.report.sections.paper import paper_section
from dissensus.report.sections.repeats import cost_section, seed_section
from dissensus.report.sections.review import review_section
from dissensus.report.sections.subgroups import subgroup_section
from dissensus.report.sections.training import training_section

# In the order of the page: the model to use, a study's own question, then what every study has.
SECTIONS: tuple[Callable[[Analysis], Section | None], ...] = (
    choice_section,
    deployed_section,
    cross_testing_section,
    factorial_section,
    metadata_section,
    best_section,
    annotator_section,
    disagreement_section,
    training_section,
    jury_section,
    subgroup_section,
    review_section,
    cascade_section,
    human_section,
    paper_section,
    models_section,
    seed_section,
    data_section,
    cost_section,
)
