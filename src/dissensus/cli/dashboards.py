"""`ui`: MLflow's and Optuna's dashboards on this machine."""

import os
import signal
import socket
import subprocess
import sys
import time
from typing import Annotated

import typer
from typer import Option

from dissensus.errors import InputError, without_passwords

_HOST = "127.0.0.1"
_OPTUNA = (
    "import os, sys; from optuna_dashboard._cli import main; "
    "sys.argv.append(os.environ['DISSENSUS_OPTUNA_STORAGE']); main()"
)


def ui(
    home: Annotated[str, Option(metavar="DIR", help="The folder that holds the stores.")] = "",
    mlflow_port: Annotated[int, Option(min=1, max=65535)] = 5000,
    optuna_port: Annotated[int, Option(min=1, max=65535)] = 8080,
) -> None:
    """Serve the MLflow UI and the Optuna dashboard on loopback, until Ctrl-C."""
    from dissensus.console import say
    from dissensus.home import find_home
    from dissensus.tracking.connection import writing_client
    from dissensus.tracking.views import view_links
    from dissensus.tuning.optuna_study import open_storage

    found = find_home(home)
    open_storage(found)  # the dashboard refuses a store that has no tables yet
    servers = {"optuna": (optuna_port, ["-c", _OPTUNA, "--quiet"])}
    links, address = (
        {},
        f"http://{_HOST}:{mlflow_port}" if found.artifacts else found.tracking_uri.rstrip("/"),
    )
    if not found.tracking_file or found.tracking_file.exists():
        with found.lock("stores"):  # a home that has moved is corrected, and shows its own files
            links = view_links(writing_client(found), without_passwords(address))
    if found.artifacts:
        servers["mlflow"] = (mlflow_port, ["-m", "mlflow", "ui", "--workers", "1"])
    for name, (port, _) in servers.items():
        try:
            socket.create_server((_HOST, port)).close()
        except OSError:
            raise InputError(f"port {port} is in use. Choose another with --{name}-port.") from None

    # MLflow's job workers serve features that a study never uses, and take 2 GB.
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}
    environment |= {  # other users can read a command line, and these may hold passwords
        "MLFLOW_BACKEND_STORE_URI": found.tracking_uri,
        "MLFLOW_REGISTRY_STORE_URI": found.registry_uri,
        "DISSENSUS_OPTUNA_STORAGE": found.optuna_uri,
    }
    processes = []
    try:
        for name, (port, arguments) in servers.items():
            command = [sys.executable, *arguments, "--host", _HOST, "--port", str(port)]
            processes.append(
                subprocess.Popen(command, cwd=found.folder, env=environment, start_new_session=True)
            )
            say(f"{name}: http://{_HOST}:{port}")
        for study, link in links.items():
            say(f"The conditions of {study}, side by side: {link}")
        while all(process.poll() is None for process in processes):
            time.sleep(0.5)
        raise typer.Exit(1)
    except KeyboardInterrupt:
        pass
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
                process.wait()
