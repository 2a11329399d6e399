"""NLTK's data as plain tables, which a fitted model can carry with it."""

from collections.abc import Iterable
from functools import cache

from dissensus.errors import InputError

_SOURCE = "https://github.com/nltk/nltk_data/tree/gh-pages/packages"


def _require(folder: str, name: str) -> None:
    import nltk

    for resource in (f"{folder}/{name}.zip", f"{folder}/{name}"):
        try:
            nltk.data.find(resource)
        except LookupError:
            continue
        return
    # A failed download returns False and raises nothing.
    if not nltk.download(name, quiet=True):
        raise InputError(
            f"NLTK's '{name}' data is not installed and could not be downloaded. Get {folder}/{name}.zip "
            f"from {_SOURCE}, save it as DIR/{folder}/{name}.zip, and set NLTK_DATA=DIR."
        )


@cache
def english_stop_words() -> frozenset[str]:
    from nltk.corpus import stopwords

    _require("corpora", "stopwords")
    return frozenset(stopwords.words("english"))


@cache
def _lemma_table() -> dict[str, str]:
    """Every word that WordNet's lemmatiser changes: each is a noun's regular or irregular form."""
    from nltk.corpus import wordnet
    from nltk.stem import WordNetLemmatizer

    _require("corpora", "wordnet")
    with wordnet.open("noun.exc") as irregular:
        forms = {line.split()[0] for line in irregular}
    endings = wordnet.MORPHOLOGICAL_SUBSTITUTIONS["n"]
    for noun in wordnet.all_lemma_names("n"):
        if "_" not in noun:
            forms.update(noun.removesuffix(base) + ending for ending, base in endings if noun.endswith(base))
    lemmatize = WordNetLemmatizer().lemmatize
    return {form: lemma for form in sorted(forms) if (lemma := lemmatize(form)) != form}


def english_lemmas(known_words: Iterable[str]) -> dict[str, str]:
    """Form to lemma, for all forms whose lemma is that of a known word. No other can change a feature."""
    table = _lemma_table()
    lemmas = {table.get(word, word) for word in known_words}
    return {form: lemma for form, lemma in table.items() if lemma in lemmas or form in lemmas}


@cache
def sentiment_lexicon() -> dict[str, float]:
    from nltk.sentiment.vader import SentimentIntensityAnalyzer

    _require("sentiment", "vader_lexicon")
    return SentimentIntensityAnalyzer().lexicon
