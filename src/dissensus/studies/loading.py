"""Find a study file and read it."""

import re
from pathlib import Path
from typing import Any

import yaml

from dissensus.errors import InputError, unknown
from dissensus.studies.schema import Study

_FOLDER = Path(__file__).parent
_CATALOGUE = _FOLDER / "models.yaml"
MAX_STUDY_BYTES = 1_000_000


class _Loader(yaml.SafeLoader):
    """YAML as people mean it: `2e-5` is a number, `no` and `007` are labels, a repeated key is a mistake."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {}
for _kind, _pattern in {
    "null": r"null|~|",
    "bool": r"true|True|false|False",
    "int": r"-?(0|[1-9][0-9_]*)",
    "float": r"-?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|-?[0-9]+[eE][-+]?[0-9]+",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"(?:{_pattern})$"), None)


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
    given, catalogue = _read(path), _read(_CATALOGUE)
    for block, defaults in catalogue.items():
        if isinstance(given.setdefault(block, {}), dict):
            given[block] = defaults | given[block]
    study = Study.parse(given, str(path))

    folder = path.resolve().parent
    for model in study.models.values():
        checkpoint = model.settings.get("checkpoint")
        if isinstance(checkpoint, str) and (local := folder / Path(checkpoint).expanduser()).is_dir():
            model.settings["checkpoint"] = str(local)
    return study.model_copy(update={"corpus": study.corpus.relative_to(folder)})


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_STUDY_BYTES:
        raise InputError(
            f"{path} is over 1 MB, so it is no study file. For data, run 'dissensus init' first."
        )
    try:
        given = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}. Mend the YAML there.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML in UTF-8: {str(error).splitlines()[0]}.") from None
    if not isinstance(given, dict):
        raise InputError(f"{path} is no study file. To write one for your data, run 'dissensus init'.")
    return given
