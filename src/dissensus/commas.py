"""Lists of names as the command line writes them."""

import csv
from collections.abc import Iterable


def split_list(text: str) -> list[str]:
    """A name that holds a comma goes in double quotes, as in CSV."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def join_list(names: Iterable[str]) -> str:
    return ",".join('"' + n.replace('"', '""') + '"' if "," in n or '"' in n else n for n in names)
