"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import os
import sys

import typer

from dissensus.cli import corpus_commands, dashboards, study_commands
from dissensus.errors import InputError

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
app.command()(dashboards.ui)


def main() -> None:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    if "MLFLOW_RUN_ID" in os.environ:
        from dissensus.tracking.launcher import leave_launcher

        leave_launcher()
    try:
        app(prog_name="dissensus")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:  # such as a full disk
        print(f"Error: {error}. Mend that, and run the same command again.", file=sys.stderr)
        sys.exit(1)
