"""Text cleaning, shared by the split (which keeps identical texts together) and the models."""

import html
import unicodedata
from typing import Literal

import regex

Cleaning = Literal["social", "none"]

_ENTITIES = {
    " <url> ": regex.compile(r"(?:https?://|\bwww\.)\S+"),
    " <user> ": regex.compile(r"(?<!\w)@\w+"),
    " <hashtag> ": regex.compile(r"(?<!\w)#\w+"),
}
# Marks count as part of a word: Devanagari and Thai write their vowels with them.
_KEPT = regex.compile(r"<[a-z_]+>|[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"<[a-z_]+>|[{_UNSPACED}]\p{{M}}*|[^\W{_UNSPACED}]+|\S")


def clean(text: str, cleaning: Cleaning = "social") -> str:
    """Lower the case, put placeholders for links, mentions and hashtags, and drop other symbols."""
    if cleaning == "none":
        return text
    text = unicodedata.normalize("NFKC", html.unescape(text)).lower()
    for placeholder, pattern in _ENTITIES.items():
        text = pattern.sub(placeholder, text)
    return " ".join(_KEPT.findall(text))


def words(text: str) -> list[str]:
    """Split into lower-case words. In scripts written without spaces, each character is a word."""
    return _WORD.findall(text.lower())
