"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import gc
import logging
import os
import signal
import sys

import typer

from dissensus import quieten_mlflow
from dissensus.cli import (
    assess_command,
    corpus_commands,
    dashboards,
    export_command,
    home_commands,
    judge_command,
    predict_command,
    queue_commands,
    study_commands,
    table_command,
)
from dissensus.cores import claim_process
from dissensus.errors import InputError, first_line, without_passwords

app = typer.Typer(
    help="Text classification when annotators disagree.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(corpus_commands.audit)
app.command()(corpus_commands.init)
for _name, _help in study_commands.HELP.items():
    app.command(_name, help=_help)(study_commands.study_command(_name))
app.command()(predict_command.predict)
app.command()(assess_command.assess)
app.add_typer(queue_commands.app, name="queue")
app.command()(judge_command.judge)
app.command()(export_command.export)
app.command()(table_command.table)
app.command()(dashboards.ui)
app.command()(home_commands.relocate)


def main() -> None:
    claim_process()
    quieten_mlflow()
    gc.set_threshold(20_000)  # at Python's 700, a fifth of the start goes into collecting no garbage
    if "MLFLOW_RUN_ID" in os.environ:
        from dissensus.tracking.launcher import leave_launcher

        leave_launcher()
    # MLflow's own seven retries wait four minutes for a server that is gone; these wait one.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "5")
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)  # it logs what it then raises
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # what a batch system sends first
    try:
        app(prog_name="dissensus")
    except InputError as error:
        _leave(str(error), 2)
    except Exception as error:
        if not (isinstance(error, OSError) or _comes_from_a_store(error)):
            raise
        cause = first_line(error.__cause__ or error)
        _leave(f"{cause}. Mend that, and run the same command again.", 1)


def _comes_from_a_store(error: Exception) -> bool:
    """By name, so that no store's library is imported for it."""
    names = {kind.__name__ for kind in type(error).__mro__}
    return bool(names & {"MlflowException", "StorageInternalError", "SQLAlchemyError"})


def _leave(message: str, status: int) -> None:
    print(f"Error: {without_passwords(message)}", file=sys.stderr)
    sys.exit(status)
