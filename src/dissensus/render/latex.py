"""Tables as LaTeX that compiles whatever their cells hold. They need booktabs and graphicx."""

import unicodedata
from collections.abc import Sequence

from dissensus.render.formats import MINUS
from dissensus.render.table import Cell, Table, show

# A larger table continues in further ones, because a float cannot break across pages.
MOST_ROWS = 36
MOST_VALUE_COLUMNS = 10
LONGEST_LINE = 70  # a longer cell is wrapped
LONGEST_CELL = 600
LONGEST_PARAGRAPH = 2000

_COMMANDS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ these would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "ø": r"\o{}",
    "…": r"\dots{}",
    MINUS: "$-$",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327", "`'^~=u.\"rvc", strict=True)
)
# XeLaTeX and LuaLaTeX set the character itself. pdfLaTeX would stop at it, so it gets the code point.
_ANY_CHARACTER = r"\providecommand{\anychar}[2]{\ifdefined\Umathchar#1\else[U+#2]\fi}"


def escape(text: str, longest: int = LONGEST_PARAGRAPH) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if len(text) > longest:
        text = text[:longest] + "…"
    return "".join(map(_character, text)).replace("--", "-{}-{}")


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if not character.isprintable():
        return f"{{[}}U+{ord(character):04X}{{]}}"
    if character.isascii():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"\\anychar{{{character}}}{{{ord(character):04X}}}"


def to_latex(table: Table) -> str:
    floats: list[str] = []
    width = len(table.header)
    for left in range(table.text_columns, max(width, table.text_columns + 1), MOST_VALUE_COLUMNS):
        columns = [*range(table.text_columns), *range(left, min(left + MOST_VALUE_COLUMNS, width))]
        for top in range(0, max(len(table.rows), 1), MOST_ROWS):
            rows = range(top, min(top + MOST_ROWS, len(table.rows)))
            floats.append(_float(table, rows, columns, continued=bool(floats)))
    body = "\\clearpage\n".join(floats)
    return f"{_ANY_CHARACTER}\n{body}" if "\\anychar" in body else body


def _cell(text: str) -> str:
    escaped = escape(text, LONGEST_CELL)
    return rf"\parbox[t]{{10cm}}{{\raggedright {escaped}}}" if len(text) > LONGEST_LINE else escaped


def _float(table: Table, rows: range, columns: list[int], continued: bool) -> str:
    def line(cells: Sequence[Cell], strong: bool = False) -> str:
        texts = [_cell(show(cells[column])) for column in columns]
        return " & ".join(f"\\textbf{{{text}}}" if strong else text for text in texts) + r" \\"

    alignment = "".join("l" if column < table.text_columns else "r" for column in columns)
    caption = escape(table.caption)
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{caption} (continued)}}"
        if continued
        else rf"\caption{{{caption}}}\label{{tab:{table.name}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *(line(table.rows[row], row in table.strong_rows) for row in rows),
        r"\bottomrule",
        r"\end{tabular}}",
        *([rf"\par\smallskip{{\footnotesize {escape(table.note)}\par}}"] if table.note else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex_document(title: str, tables: Sequence[Table]) -> str:
    """All tables in one file that needs no other."""
    parts = [
        "\\documentclass{article}\n\\usepackage[margin=2cm]{geometry}\n\\usepackage{booktabs,graphicx}",
        _ANY_CHARACTER,
        f"\\begin{{document}}\n\\section*{{{escape(title)}}}",
    ]
    for index, table in enumerate(tables, start=1):
        # LaTeX can hold only so many floats that wait for a place.
        parts.append(to_latex(table) + ("\\clearpage\n" if index % 6 == 0 else ""))
    return "\n".join([*parts, "\\end{document}\n"])
