"""NLTK's data as plain tables, which a fitted model can carry with it."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from dissensus.errors import InputError

_SOURCE = "https://github.com/nltk/nltk_data/tree/gh-pages/packages"


def _require(folder: str, name: str) -> Any:
    """NLTK's pointer to the data, which may be in an archive."""
    import nltk

    archived = f"{folder}/{name}.zip/{name}/"
    for resource in (archived, f"{folder}/{name}"):
        with suppress(LookupError):
            return nltk.data.find(resource)
    # A failed download returns False and raises nothing.
    if not nltk.download(name, quiet=True):
        raise InputError(
            f"NLTK's '{name}' data is not installed and could not be downloaded. Get {folder}/{name}.zip "
            f"from {_SOURCE}, save it as DIR/{folder}/{name}.zip, and set NLTK_DATA=DIR."
        )
    return nltk.data.find(archived)


@cache
def english_stop_words() -> frozenset[str]:
    from nltk.corpus import stopwords

    _require("corpora", "stopwords")
    return frozenset(stopwords.words("english"))


@cache
def _lemma_table() -> dict[str, str]:
    """Every word that WordNet's lemmatiser changes: each is a noun's regular or irregular form.

    NLTK's own reader takes several seconds, in every process, because it parses all of WordNet.
    """
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    wordnet = _require("corpora", "wordnet")

    def lines(name: str) -> list[str]:
        with wordnet.join(name).open() as stream:
            return stream.read().decode().splitlines()

    nouns = {line.partition(" ")[0] for line in lines("index.noun") if not line.startswith(" ")}
    irregular = {form: bases for form, *bases in map(str.split, lines("noun.exc"))}
    endings = WordNetCorpusReader.MORPHOLOGICAL_SUBSTITUTIONS["n"]
    forms = set(irregular)
    for ending, base in endings:
        forms.update(
            noun.removesuffix(base) + ending for noun in nouns if noun.endswith(base) and "_" not in noun
        )

    def lemma_of(form: str) -> str:
        regular = (form.removesuffix(ending) + base for ending, base in endings if form.endswith(ending))
        return min(
            (word for word in (form, *irregular.get(form, regular)) if word in nouns), key=len, default=form
        )

    return {form: lemma for form in sorted(forms) if (lemma := lemma_of(form)) != form}


def english_lemmas(known_words: Iterable[str]) -> dict[str, str]:
    """Form to lemma, for all forms whose lemma is that of a known word. No other can change a feature."""
    table = _lemma_table()
    lemmas = {table.get(word, word) for word in known_words}
    return {form: lemma for form, lemma in table.items() if lemma in lemmas or form in lemmas}


@cache
def sentiment_lexicon() -> dict[str, float]:
    """NLTK's own reader finds the lexicon in its archive alone."""
    with _require("sentiment", "vader_lexicon").join("vader_lexicon.txt").open() as stream:
        rows = [line.strip().split("\t") for line in stream.read().decode().split("\n") if line.strip()]
    return {word: float(valence) for word, valence, *_ in rows}
