"""YAML as people mean it: `2e-5` is a number, `no` and `007` are labels, a repeated key is a mistake."""

import re
from typing import Any

import yaml


class _Loader(yaml.SafeLoader):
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


class _Dumper(yaml.SafeDumper):
    """Quotes what either this dialect or plain YAML would take for something other than text."""


_Loader.yaml_implicit_resolvers = {}
for _kind, _pattern in {
    "null": r"null|~|",
    "bool": r"true|True|false|False",
    "int": r"-?(0|[1-9][0-9_]*)",
    "float": r"-?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|-?[0-9]+[eE][-+]?[0-9]+",
    "merge": "<<",
}.items():
    for _side in (_Loader, _Dumper):
        _side.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"(?:{_pattern})$"), None)


def load_yaml(content: str | bytes) -> Any:
    return yaml.load(content, _Loader)


def one_line(value: object) -> str:
    options: dict[str, Any] = {"default_flow_style": True, "allow_unicode": True, "sort_keys": False}
    return yaml.dump([value], Dumper=_Dumper, width=2**30, **options).strip()[1:-1]
