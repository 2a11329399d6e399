"""Two trained homes, by this code and by the last release that kept no hashes. Tests work on copies."""

import io
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.small_study import write_small_study
from tests.stores.homes import Copy

LAST_WITHOUT_SEALS = "6c93e62991d80a2d606eebbccee35e223687a514"
BLOCKS = {"long_texts": None, "pooling": None, "models": {"lr": {"family": "lr", "grid": {"C": [1, 0.01]}}}}


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    home = Copy(write_small_study(tmp_path_factory.mktemp("trained") / "home", **BLOCKS).parent)
    home.run()
    return home


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    folder, command = tmp_path_factory.mktemp("released"), ["git", "archive", "--format=zip"]
    archive = subprocess.run(
        [*command, LAST_WITHOUT_SEALS, "src"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip("this copy lacks the history of the repository")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
    study = write_small_study(folder / "home", **BLOCKS)
    environment = {**os.environ, "PYTHONPATH": str(folder / "src")}
    subprocess.run(
        [sys.executable, "-m", "dissensus", "run", study], cwd=study.parent, env=environment, check=True
    )
    return Copy(study.parent)


@pytest.fixture
def copy_of(request, tmp_path):
    return lambda kind, name="copy": Copy(
        shutil.copytree(request.getfixturevalue(kind).folder, tmp_path / name)
    )


@pytest.fixture
def home(copy_of):
    return copy_of("trained").relocated()
