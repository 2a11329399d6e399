"""Names in any script. Matplotlib's own font lacks most, and it tries only the fonts that it is told of."""

from contextlib import suppress
from functools import cache

from matplotlib.figure import Figure
from matplotlib.font_manager import findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_OWN = "DejaVu Sans"


def add_fallback_fonts(figure: Figure) -> None:
    """Installed fonts that have the characters of the figure's texts."""
    texts = figure.findobj(Text)
    letters = {ord(letter) for text in texts for letter in text.get_text() if letter.isprintable()}
    if lacking := letters - _characters(str(fontManager.findfont(_OWN))):
        for text in texts:
            text.set_fontfamily([_OWN, *_families(frozenset(lacking)), "sans-serif"])


@cache
def _families(lacking: frozenset[int]) -> list[str]:
    # Matplotlib's list is from its first start, and misses what was installed since.
    paths, families = sorted(findSystemFonts(), key=lambda p: ("Sans" not in p, "Regular" not in p, p)), []
    for path in paths:
        if lacking and (found := lacking & _characters(path)):
            with suppress(RuntimeError, NotImplementedError):  # a font of bitmaps, such as colour emoji
                fontManager.addfont(path)
                families.append(FT2Font(path).family_name)
                lacking -= found
    return families


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (RuntimeError, OSError):
        return frozenset()
