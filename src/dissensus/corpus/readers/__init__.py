"""Annotation files become a Corpus."""

from dataclasses import replace

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.hatexplain import read_hatexplain
from dissensus.corpus.simulated import simulate_corpus
from dissensus.corpus.spec import CorpusSpec


def read_corpus(spec: CorpusSpec) -> Corpus:
    corpus = simulate_corpus() if spec.layout == "simulated" else read_hatexplain(spec.files[0])
    return replace(corpus, name=spec.name or corpus.name, simulated=spec.simulated or corpus.simulated)
