"""Find a study file and read it."""

from pathlib import Path
from typing import Any

import yaml

from dissensus.errors import InputError, unknown
from dissensus.studies.dialect import load_yaml
from dissensus.studies.schema import ModelSpec, Study

_FOLDER = Path(__file__).parent
_CATALOGUE = _FOLDER / "models.yaml"
MAX_STUDY_BYTES = 1_000_000


def bundled_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.yaml")) if path != _CATALOGUE}


def load_study(name_or_path: str | Path) -> Study:
    """The study, with its paths made absolute and the catalogue's models and budgets filled in."""
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        if str(name_or_path) not in (bundled := bundled_studies()):
            raise InputError(
                f"{unknown('study', str(name_or_path), bundled)} Or give the path of a study file."
            )
        path = bundled[str(name_or_path)]
    study = parse_study(_read(path), str(path))

    folder = path.resolve().parent
    for model in study.models.values():
        blocks: list[Any] = [model.settings, model.grid, model.random, *model.quick.values()]
        for part in blocks:
            if isinstance(part, dict) and "checkpoint" in part:
                part["checkpoint"] = _located(part["checkpoint"], folder)
    return study.model_copy(update={"corpus": study.corpus.relative_to(folder)})


def parse_study(given: dict[str, Any], where: str) -> Study:
    """With the catalogue's models and budgets. A model may be the name of one of those."""
    catalogue = _read(_CATALOGUE)
    for block, defaults in catalogue.items():
        if isinstance(given.setdefault(block, {}), dict):
            given[block] = defaults | given[block]
    for name, model in given["models"].items() if isinstance(given["models"], dict) else ():
        if isinstance(model, str):
            if model not in catalogue["models"]:
                raise InputError(f"{where}: models.{name}: {unknown('model', model, catalogue['models'])}")
            given["models"][name] = catalogue["models"][model]
    return Study.parse(given, where)


def catalogue_model(name: str, budget: str) -> ModelSpec:
    """A single model of the catalogue under a budget, without a study."""
    catalogue = _read(_CATALOGUE)
    models = {key: ModelSpec.parse(given, key) for key, given in catalogue["models"].items()}
    single = [key for key, spec in models.items() if not spec.supports.members]
    for kind, given, allowed in (("model", name, single), ("budget", budget, catalogue["budgets"])):
        if given not in allowed:
            raise InputError(unknown(kind, given, allowed))
    return ModelSpec.parse(models[name].under(budget), name)


def _located(checkpoint: Any, folder: Path) -> Any:
    """With the full path in place of each name that is a folder, as seen from the study file."""
    if isinstance(checkpoint, list):
        return [_located(choice, folder) for choice in checkpoint]
    if isinstance(checkpoint, str) and (local := folder / Path(checkpoint).expanduser()).is_dir():
        return str(local)
    return checkpoint


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_STUDY_BYTES:
        raise InputError(
            f"{path} is over 1 MB, so it is no study file. For data, run 'dissensus init' first."
        )
    try:
        given = load_yaml(path.read_bytes())
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}. Mend the YAML there.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML in UTF-8: {str(error).splitlines()[0]}.") from None
    if not isinstance(given, dict):
        raise InputError(f"{path} is no study file. To write one for your data, run 'dissensus init'.")
    return given
