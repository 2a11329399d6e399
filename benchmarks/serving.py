"""Throughput and latency of stored models, loaded with MLflow and served over HTTP on loopback.

MLFLOW_TRACKING_URI=sqlite:///mlflow.db python benchmarks/serving.py --data dataset.json MODEL_URI...
"""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
from harness import in_own_process, print_head, print_row, survey

HOST = "127.0.0.1"
BATCH, BATCHES, SINGLES = 1_000, 3, 200


def timings(ask: Callable[[list[str]], object], texts: list[str]) -> list[str]:
    """One client. The first batch warms up."""

    def seconds(part: list[str]) -> float:
        started = time.perf_counter()
        ask(part)
        return time.perf_counter() - started

    batches = [seconds(texts[n * BATCH : (n + 1) * BATCH]) for n in range(BATCHES + 1)][1:]
    median, slow = np.percentile([1_000 * seconds([text]) for text in texts[-SINGLES:]], [50, 95])
    return [f"{BATCH * BATCHES / sum(batches):,.0f}", f"{median:.0f} / {slow:.0f}"]


def in_python(uri: str, texts: list[str]) -> list[str]:
    import mlflow
    import pandas as pd

    model = mlflow.pyfunc.load_model(uri)
    return [
        model.metadata.metadata["model"],
        *timings(lambda part: model.predict(pd.DataFrame({"text": part})), texts),
    ]


def over_http(uri: str, texts: list[str]) -> list[str]:
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    command = ["mlflow", "models", "serve", "-m", uri, "--env-manager", "local", "-h", HOST, "-p", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server, connection = (
        subprocess.Popen(command, start_new_session=True, **quiet),
        HTTPConnection(HOST, port),
    )

    def ask(part: list[str]) -> object:
        connection.request(
            "POST",
            "/invocations",
            json.dumps({"inputs": {"text": part}}),
            {"Content-Type": "application/json"},
        )
        return json.load(connection.getresponse())["predictions"]

    try:
        while server.poll() is None and connection.sock is None:
            with suppress(ConnectionError):
                connection.connect()
            time.sleep(0.3)
        return timings(ask, texts)
    finally:
        os.killpg(server.pid, signal.SIGTERM)


def main() -> None:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--data", default="", help="a corpus; HateXplain is downloaded if it is left out")
    options.add_argument("models", nargs="+", help="URIs of models that read the text alone")
    given = options.parse_args()
    texts = in_own_process(survey, given.data)[0].texts
    print_head(
        "Model",
        "Posts/s in Python",
        "ms for one, median / 95%",
        "Posts/s over HTTP",
        "ms for one, median / 95%",
    )
    for uri in given.models:
        print_row(*in_own_process(in_python, uri, texts), *over_http(uri, texts))


if __name__ == "__main__":
    main()
