"""Text cleaning, shared by the split (which keeps identical texts together) and the models."""

import html
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

import regex

Cleaning = Literal["light", "social", "none"]
DEFAULT_CLEANING: Cleaning = "light"  # of a study that names none
# What a network reads: both ends, at a length that suits the training texts, or the first 128 tokens.
LongTexts = Literal["ends", "start"]

_MENTION = regex.compile(r"(?<!\w)@\w+")
_ENTITIES = {
    " <url> ": regex.compile(r"(?:https?://|\bwww\.)\S+"),
    " <user> ": _MENTION,
    " <hashtag> ": regex.compile(r"(?<!\w)#\w+"),
}
# Marks count as part of a word: Devanagari and Thai write their vowels with them.
_KEPT = regex.compile(r"<[a-z_]+>|[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"<[a-z_]+>|[{_UNSPACED}]\p{{M}}*|[^\W{_UNSPACED}]+|\S")
_LINK = regex.compile(rf"(?i:https?://|\bwww\.)[^\s\p{{So}}{_UNSPACED}]+")
_INVISIBLE = regex.compile(r"[\p{Cs}\p{Variation_Selector}\u00ad\u200b\u2060\ufeff]|(?!\s)\p{Cc}")
_EMOJI = regex.compile(r"(?=\p{So})\X")
_HASHTAGS = regex.compile(r"(?<!\w)(?:#\w+)+")
_JOINT = regex.compile(r"_|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L})(?=\p{N})")
_SPACED_WORD = rf"[^\W{_UNSPACED}]+"
_RAW_WORD = regex.compile(
    rf"""
    (?i: (?:https?://|\bwww\.)[^\s{_UNSPACED}]+ | <[a-z_]+> ) | (?<!\w)[@\#]\w+  # one placeholder each
    | (?<!\S) (?: [:;=][-'^]?[()\[\]/\\|*DPpOo]+ | </?3+ ) (?!\S)  # an emoticon
    | (?P<escape> &\#?[0-9A-Za-z]+; )
    | \p{{Katakana}}[\p{{Katakana}}\p{{M}}\u30fc\uff70]* | \p{{Hiragana}}[\p{{Hiragana}}\p{{M}}\u30fc]*
    # A Han character, or a letter with its vowels, which Thai and Lao also write before and after it.
    | \p{{Logical_Order_Exception}}?[{_UNSPACED}][\p{{M}}\u0e30\u0e32\u0e33\u0eb0\u0eb2\u0eb3]*
    | (?=[\p{{L}}\p{{N}}]){_SPACED_WORD}(?:['\u2019*]+{_SPACED_WORD})*
    | (?=\p{{So}})\X  # an emoji with all its parts
    """,
    regex.VERBOSE,
)


def clean(text: str, cleaning: Cleaning = "social") -> str:
    """Decode HTML escapes, normalise Unicode, and put placeholders for links and mentions.

    `light` keeps all else, and parts a hashtag into its words. `social` lowers the case, and drops symbols
    and what hashtags say.
    """
    if cleaning == "none":
        return text
    text = unicodedata.normalize("NFKC", html.unescape(text))
    if cleaning == "light":
        text = _MENTION.sub(" <user> ", _LINK.sub(" <url> ", _INVISIBLE.sub("", text)))
        text = _HASHTAGS.sub(lambda tags: _JOINT.sub(" ", tags[0].replace("#", " #")), text)
        # A tokeniser that lacks an emoji would lose the word that it touches too.
        return " ".join(_EMOJI.sub(r" \g<0> ", text).split())
    text = text.lower()
    for placeholder, pattern in _ENTITIES.items():
        text = pattern.sub(placeholder, text)
    return " ".join(_KEPT.findall(text))


def words(text: str) -> list[str]:
    """Split into lower-case words. In scripts written without spaces, each character is a word."""
    return _WORD.findall(text.lower())


def common_words(texts: Iterable[str], most: int = 50_000) -> frozenset[str]:
    """Those that are in two texts or more, without placeholders and symbols."""
    counts = Counter(word for text in texts for word in dict.fromkeys(words(text)) if word[0].isalnum())
    return frozenset(word for word, count in counts.most_common(most) if count > 1)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where the words of a raw text start and end. Punctuation and HTML escapes are no words."""
    return [match.span() for match in _RAW_WORD.finditer(text) if not match["escape"]]
