"""`relocate`: make a home's models load with plain MLflow in the place where the home now is."""

from typing import Annotated

from typer import Option


def relocate(
    home: Annotated[str, Option(metavar="DIR", help="The folder that holds the stores.")] = "",
) -> None:
    """Point the stores of a moved or copied home at its own files. 'run' does that too."""
    from dissensus.console import say
    from dissensus.home import existing_home
    from dissensus.tracking.connection import writing_client
    from dissensus.tracking.store import Store

    found = existing_home(home)
    with found.lock("stores"):
        experiments = writing_client(found).search_experiments()
    for experiment in experiments:
        if "store_file" in experiment.tags:
            Store(found, experiment.name, create=False)  # says why, if one could not follow
            say(f"{experiment.name}: {experiment.artifact_location}")
