import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.corpus.readers import read_corpus
from dissensus.corpus.simulated import simulate_corpus
from dissensus.corpus.spec import CorpusSpec
from dissensus.corpus.text import clean
from dissensus.errors import InputError
from dissensus.models.base import Callback, Setup
from dissensus.models.features import nltk_data as tables
from dissensus.models.features.metadata import MetadataEncoder
from dissensus.models.features.text_statistics import text_statistics
from dissensus.models.features.tfidf import Tfidf, TfidfSettings
from dissensus.models.lr import LogisticModel


def test_tfidf_equals_scikit_learns():
    texts = [clean(text) for text in simulate_corpus(200).items["text"]]
    ours = Tfidf.learn(texts[:150], TfidfSettings())
    theirs = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(texts[:150])
    order = [theirs.vocabulary_[term] for term in ours.vocabularies["words"].terms]
    assert len(order) == len(theirs.vocabulary_)
    assert ours.transform(texts[150:]).toarray() == pytest.approx(
        theirs.transform(texts[150:]).toarray()[:, order]
    )


def test_the_stored_tables_treat_new_texts_as_nltk_would(nltk_data, real_data):
    from nltk.corpus import stopwords
    from nltk.stem import WordNetLemmatizer

    corpus = read_corpus(CorpusSpec(path=real_data / "hatexplain" / "dataset.json"))
    texts = [cleaned for text in corpus.items["text"][:5000] if (cleaned := clean(text)).isascii()]
    stop, lemmatize = set(stopwords.words("english")), WordNetLemmatizer().lemmatize
    by_nltk = [" ".join(lemmatize(word) for word in text.split() if word not in stop) for text in texts]
    ours = Tfidf.learn(texts[:2000], TfidfSettings(stop_words=True, lemmas=True))
    plain = Tfidf.learn(by_nltk[:2000], TfidfSettings())
    assert (ours.transform(texts[2000:]) != plain.transform(by_nltk[2000:])).nnz == 0


def test_a_failed_nltk_download_says_how_to_get_the_data(monkeypatch, tmp_path):
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    monkeypatch.setattr("nltk.download", lambda *_, **__: False)
    with pytest.raises(InputError, match=r"corpora/stopwords\.zip.*NLTK_DATA"):
        tables.english_stop_words.__wrapped__()


def test_text_statistics(nltk_data):
    from nltk.sentiment.vader import SentimentIntensityAnalyzer

    text = "The CAT was not bad."
    flesch = 206.835 - 1.015 * 5 - 84.6
    vader = SentimentIntensityAnalyzer().polarity_scores(text)["compound"]
    assert text_statistics([text], tables.sentiment_lexicon())[0] == pytest.approx(
        [20, 5, 4 / 15, flesch, vader]
    )


def test_the_sentiment_lexicon_is_nltks_whether_zipped_or_not(nltk_data, monkeypatch, tmp_path):
    import nltk
    from nltk.sentiment.vader import SentimentIntensityAnalyzer

    expected = SentimentIntensityAnalyzer().lexicon
    assert tables.sentiment_lexicon.__wrapped__() == expected
    shutil.unpack_archive(f"{nltk.data.path[0]}/sentiment/vader_lexicon.zip", tmp_path / "sentiment")
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    assert tables.sentiment_lexicon.__wrapped__() == expected


def test_metadata_is_scaled_and_coded_by_the_training_items_alone():
    setup = Setup(classes=("a", "b"), columns={"n": "number", "c": "category"})
    train = Inputs(pd.DataFrame({"n": np.sinh([1, 3, 1, 3]), "c": ["x", "x", "x", "once"]}))
    encoder = MetadataEncoder.learn(train, setup)
    new = Inputs(pd.DataFrame({"n": [np.sinh(5), None, np.inf], "c": ["X", "once", "new"]}))
    assert encoder.numbers(new) == pytest.approx(np.array([[3, 0], [0, 1], [0, 1]]))
    assert encoder.codes(new).ravel().tolist() == [1, 0, 0]
    with pytest.raises(InputError, match="'n' must hold numbers, but holds 'many'"):
        encoder.numbers(Inputs(pd.DataFrame({"n": ["many"], "c": ["x"]})))


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_answers_as_scikit_learns_pipeline(classes):
    texts = [clean(text) for text in simulate_corpus(90).items["text"]]
    examples = Dataset.of(pd.DataFrame({"text": texts}), np.eye(classes)[np.arange(90) % classes])
    ours = LogisticModel(Setup(classes=tuple("abc"[:classes])), {"C": 3})
    ours.fit(examples, examples, Callback())
    theirs = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=3))
    assert ours.predict_proba(examples) == pytest.approx(
        theirs.fit(texts, examples.labels).predict_proba(texts)
    )


def test_character_terms_are_scikit_learns():
    texts = ["The soup, the SOUP", "", "ΟΔΟΣ  İx\ta", "soupy soup", "a"]
    tfidf = Tfidf.learn(texts, TfidfSettings(max_terms=1, character_terms=1_000))
    theirs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True).fit(texts)
    order = [theirs.vocabulary_[term] for term in tfidf.vocabularies["characters"].terms]
    assert len(order) == len(theirs.vocabulary_)
    for new in (texts, ["soups of ΟΔΟΣ"], [""]):
        assert tfidf.transform(new)[:, 1:].toarray() == pytest.approx(
            theirs.transform(new)[:, order].toarray()
        )
