"""What a Hugging Face tokeniser needs help with."""

import shutil
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import regex

_SYMBOL = regex.compile(r"(?![\x00-\x7f])\p{S}")
Offsets = list[tuple[int, int]]


def symbol_namer(tokenizer: Any) -> Callable[[str], str]:
    """Puts its Unicode name for each emoji or sign that the tokeniser lacks. BERT's lacks all emoji."""

    @cache
    def spelt(symbol: str) -> str:
        ids = tokenizer(symbol, add_special_tokens=False)["input_ids"]
        known = ids and tokenizer.unk_token_id not in ids
        return symbol if known else f" {unicodedata.name(symbol, symbol).lower()} "

    return lambda text: " ".join(_SYMBOL.sub(lambda found: spelt(found[0]), text).split())


def spellable_tokens(tokenizer: Any) -> list[str]:
    """The special tokens that a text gets by spelling them out, although `split_special_tokens` is set."""
    special = dict(zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True))
    unknown = tokenizer.unk_token_id  # which any text may have
    return [
        token
        for token, number in special.items()
        if number != unknown
        and number in tokenizer(token, add_special_tokens=False, split_special_tokens=True)["input_ids"]
    ]


def broken_up(text: str, tokens: Sequence[str]) -> str:
    for token in tokens:
        text = text.replace(token, f"{token[0]} {token[1:]}")
    return text


def frame(tokenizer: Any) -> tuple[int, int]:
    """How many special tokens stand before a text, and how many after it."""
    marks = tokenizer("a", return_special_tokens_mask=True)["special_tokens_mask"]
    return (marks.index(0), marks[::-1].index(0)) if 0 in marks else (0, len(marks))


def token_offsets(tokenizer: Any, texts: list[str]) -> list[Offsets]:
    """Each token's place in its text. A tokeniser that is written in Python gives that of its word."""
    if tokenizer.is_fast:
        return tokenizer(texts, split_special_tokens=True, return_offsets_mapping=True)["offset_mapping"]
    pieces = cache(lambda word: len(tokenizer.tokenize(word, split_special_tokens=True)))
    before, after = ([(0, 0)] * count for count in frame(tokenizer))
    words = (regex.finditer(r" ?\S+", text) for text in texts)
    return [[*before, *(w.span() for w in found for _ in range(pieces(w[0]))), *after] for found in words]


def save_tokenizer(tokenizer: Any, folder: Path) -> None:
    tokenizer.save_pretrained(folder)
    # BERTweet's and PhoBERT's write their merges in a form that they misread, so the files are copied.
    for key, name in {} if tokenizer.is_fast else tokenizer.vocab_files_names.items():
        source = getattr(tokenizer, key, None)
        if isinstance(source, str) and Path(source).is_file() and Path(source) != folder / name:
            shutil.copyfile(source, folder / name)
