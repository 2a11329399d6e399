"""Lists in a cell, as JSON, Python, NumPy and people write them."""

import re

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_BRACKETED_MEMBER = re.compile(rf"{_QUOTED}|[^,\s][^,]*")
_SPACED_MEMBER = re.compile(rf"{_QUOTED}|\S+")
_PRINTED = rf"(?:{_QUOTED}|[\d.+-]+|nan|None)"
_SPACED_LIST = re.compile(rf"{_PRINTED}(?:\s+{_PRINTED})+")  # as NumPy prints it
_GAPS = ("null", "None", "nan", "NaN")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")


def lists(cells: list[str], separator: str) -> list[list[str]]:
    bracketed = {cell: _tokens(cell[1:-1].strip()) for cell in cells if cell.startswith("[")}
    tokens = set().union(*bracketed.values())
    # Among quoted labels or numbers, a bare null is a gap. In a column with [None, mild] it is a class.
    typed = all(token in _GAPS or token[0] in "\"'+-.0123456789" for token in tokens)
    members = {token: "" if typed and token in _GAPS else _unquote(token) for token in tokens}

    def split(cell: str) -> list[str]:
        if cell in bracketed:
            return [members[token] for token in bracketed[cell]]
        return [member.strip() for member in cell.split(separator)] if cell else []

    return [split(cell) for cell in cells]


def _tokens(inner: str) -> list[str]:
    member = _SPACED_MEMBER if _SPACED_LIST.fullmatch(inner) else _BRACKETED_MEMBER
    return [token.strip() for token in member.findall(inner)]


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "\"'" or token[-1] != token[0]:
        return token
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else match[2], token[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()  # joins escaped pairs
