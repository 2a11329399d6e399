"""`judge`: whether an outside labeller can stand in for the annotators."""

import json
from typing import Annotated, Any

from typer import Option, echo

from dissensus.cli.corpus_commands import Data, corpus_spec, with_column_options


@with_column_options
def judge(
    data: Data,
    candidates: Annotated[
        str, Option(metavar="A,B", help="Annotator ids, columns, files of labels, or models:/NAME@champion.")
    ],
    epsilon: Annotated[
        float,
        Option(metavar="E", help="The allowance: 0.1 for a crowd, 0.15 for skilled people, 0.2 for experts."),
    ] = 0.1,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    home: Annotated[str, Option(metavar="DIR", help="The folder that holds a model's store.")] = "",
    **options: Any,
) -> None:
    """Test whether a labeller, such as a language model, can stand in for the annotators."""
    from dissensus.corpus.readers import read_corpus
    from dissensus.judging.judgement import judge_corpus

    spec = corpus_spec(data, options)
    judgement = judge_corpus(read_corpus(spec), spec, candidates, epsilon, home)
    echo(json.dumps(judgement.to_dict(), indent=2) if as_json else judgement.summary())
