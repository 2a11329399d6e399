import shlex
import shutil
from pathlib import Path

import pytest
import typer

from dissensus import InputError, read_corpus
from dissensus.cli.corpus_commands import Data, corpus_spec, with_column_options
from dissensus.corpus import readers


@pytest.fixture
def save(tmp_path):
    def save(content, name="votes.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def refusal():
    """The message with which a corpus is refused."""

    def refusal(data, **options):
        with pytest.raises(InputError) as caught:
            read_corpus(data, **options)
        assert all(line.startswith("  ") for line in str(caught.value).splitlines()[1:])  # the readings
        return str(caught.value)

    return refusal


@pytest.fixture(scope="session")
def spec_of():
    """The corpus block for the arguments of a command, as they are typed into a shell."""

    def command(data: Data, **options):
        return corpus_spec(data, options)

    app = typer.Typer()
    app.command()(with_column_options(command))
    parser = typer.main.get_command(app)
    return lambda line: parser.main(shlex.split(line), standalone_mode=False)


@pytest.fixture
def typed(spec_of, tmp_path, monkeypatch):
    """Reads the arguments' corpus. Each of `cases` picks the reading of a refusal that is then followed."""
    monkeypatch.chdir(tmp_path)

    def typed(line, *cases):
        for case in cases:
            with pytest.raises(InputError) as caught:
                readers.read_corpus(spec_of(line))
            (reading,) = [reading for reading in str(caught.value).splitlines()[1:] if case in reading]
            advice = reading.partition(":  ")[2]
            line = f"{line} {advice}" if advice.startswith("--") else advice + line[line.index(" --") :]
        return readers.read_corpus(spec_of(line))

    return typed


@pytest.fixture
def cases(tmp_path):
    """The sample exports, in the working folder of `typed`."""
    folder = Path(__file__).parents[2] / "cases"
    shutil.copytree(folder / "exports", tmp_path, dirs_exist_ok=True)
    for name in ("holdout", "blanksplit"):
        shutil.copy(folder / "studies" / f"{name}.csv.gz", tmp_path)
