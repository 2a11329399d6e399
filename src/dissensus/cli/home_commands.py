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
    from dissensus.tracking.relocation import STORE_FILE
    from dissensus.tracking.store import Store

    found = existing_home(home)
    with found.lock("stores"):
        experiments = writing_client(found).search_experiments()
    for experiment in experiments:
        if STORE_FILE in experiment.tags:
            with found.lock(f"study {experiment.name}"):  # one that cannot follow is refused here
                store = Store(found, experiment.name, create=False)
            say(f"{store.study}: {store.experiment.artifact_location}")
