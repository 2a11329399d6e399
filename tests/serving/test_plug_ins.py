"""Which files of another package's family a model carries."""

import sys

from dissensus.serving.plug_ins import not_carried, plug_in_files

FILES = {
    "kitchen/ours/__init__.py": "",
    "kitchen/ours/family.py": "import json, numpy, dissensus, pantry\nfrom . import other\nimport not_there",
    "kitchen/ours/other.py": "",
    "kitchen/ours/votes.csv": "",
    "kitchen/ours/.venv/tool.py": "",
    "kitchen/theirs/__init__.py": "",
    "pantry.py": "from shelf import jar",
    "shelf.py": "import pantry",
    "unused.py": "",
}


def test_a_family_brings_its_package_and_local_imports_and_nothing_else(tmp_path, monkeypatch):
    for name, code in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    files = plug_in_files(["lr", "__main__:Mine", "kitchen.ours.family:Model"])
    sys.modules.pop("kitchen", None)
    assert set(files) == {*list(FILES)[:3], "pantry.py", "shelf.py"}
    assert not_carried(["numpy", "Kitchen", "dissensus"], files) == ["numpy"]
