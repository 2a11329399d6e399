"""Real servers for tests, all on 127.0.0.1."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

HOST = "127.0.0.1"
PROGRAMS = Path(sys.executable).parent


def free_port():
    with socket.create_server((HOST, 0)) as free:
        return free.getsockname()[1]


def environment(**variables):
    # Under this variable MLflow makes checks that are meant for its own tests.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    return {**inherited, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}", "no_proxy": HOST, **variables}


@contextmanager
def running(command, cwd=None, user=None, **variables):
    process = psutil.Popen([*map(str, command)], cwd=cwd, user=user, env=environment(**variables))
    try:
        yield process
    finally:
        kill(process)


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def wait_for(port, process):
    for _ in range(1_500):
        assert process.poll() is None
        with suppress(ConnectionError), socket.create_connection((HOST, port)):
            return
        time.sleep(0.2)
    raise TimeoutError(f"nothing listens on port {port}")


@contextmanager
def postgresql(password, *databases):
    """Yields the address of each database."""
    import psycopg2

    found = shutil.which("initdb") or next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)
    if found is None:
        pytest.skip("PostgreSQL is not installed; .ci/run installs it")
    programs = Path(found).resolve().parent
    user, port = "nobody" if os.getuid() == 0 else None, free_port()  # it refuses to run as root
    with TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
        options = ["-D", "data", "-U", "study", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8"]
        subprocess.run([found, *options, "--no-sync", "--no-locale"], cwd=folder, user=user, check=True)
        server = [programs / "postgres", "-D", "data", "-h", HOST, "-p", port, "-k", "", "-F"]
        with running(server, folder, user) as process:
            address = f"study:{password}@{HOST}:{port}"
            wait_for(port, process)
            while subprocess.run([programs / "pg_isready", "-qh", HOST, "-p", str(port)]).returncode:
                time.sleep(0.1)
            connection = psycopg2.connect(f"postgresql://{address}/postgres")
            connection.autocommit = True
            for name in databases:
                connection.cursor().execute(f"create database {name}")
            connection.close()
            yield [f"postgresql+psycopg2://{address}/{name}" for name in databases]
            process.send_signal(2)  # a clean stop frees its shared memory
            process.wait()


def mlflow_server(database, folder, port):
    """With proxied artifacts: its clients never see `folder`."""
    folder.mkdir(exist_ok=True)
    store = ["--backend-store-uri", database, "--artifacts-destination", folder / "artifacts"]
    command = [PROGRAMS / "mlflow", "server", *store, "--host", HOST, "--port", port, "--workers", 1]
    return running(command, folder, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")


def dask(program, *arguments, cwd):
    cwd.mkdir()
    local = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
    return running([PROGRAMS / "dask", program, *arguments, *local], cwd, TMPDIR=str(cwd))
