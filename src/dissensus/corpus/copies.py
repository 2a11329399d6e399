"""Find the texts that are copies of one another: retweets, other mentions or links, a few changed words.

Words weigh by their rarity in the corpus, so what a template or a language repeats counts for little.
MinHash libraries have no such weights, hence the few lines of hashing here.
"""

import html
import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

LEAST_SIMILARITY = 0.4  # weighted Jaccard
_LEAST_EVIDENCE = 2.5  # the shared words must be as rare as this many words that occur once
_CLOSE, _LEAST_EVIDENCE_IF_CLOSE = 0.6, 1.5  # for short texts that differ in a word, and share a rare one
_RARE_SHARE, _ALWAYS_RARE = 0.01, 5  # of the texts that have the word
_LEAST_IN_ORDER = 0.25  # of the pairs of neighbouring words
_BANDS, _HASHES_PER_BAND = 32, 3  # finds 88% of the pairs at a similarity of 0.4, and 99% at 0.5
_BLOCK = 100_000
_LARGEST_SHARE, _ALWAYS_ALLOWED = 0.05, 20  # of a cluster's items

_ADDRESSING = r"(?:https?://|\bwww\.)[!-~]+|(?:\b(?:rt|via) )?(?:\B@\w+|<user>)|<url>"
_STANDS_ALONE = r"([\p{So}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])"
_NO_WORD = r"[^\p{L}\p{N}\p{M}\p{So} ]+|\x{FE0F}"


class Copies:
    """An index of `texts`, built in about linear time. No answer depends on their order."""

    def __init__(self, texts: pd.Series) -> None:
        codes, distinct = pd.factorize(texts)
        same, wordings = pd.factorize(pd.Series(_wordings(pd.Series(distinct)), dtype="str"), sort=True)
        self.wording_of = same[codes]  # equal for texts that have the same words in the same order
        self._size, self._largest = len(wordings), max(_ALWAYS_ALLOWED, _LARGEST_SHARE * len(texts))
        replies = np.zeros((len(wordings), 2), int)
        np.maximum.at(replies, same, _replies(pd.Series(distinct, dtype="str")))
        self._index = _Index(pa.array(wordings, pa.large_string()), replies, self._largest)

    def follows(self, ranks: np.ndarray) -> np.ndarray:
        """Whether each text is a copy of one with a lower rank."""
        own = np.full(self._size, ranks.max(initial=0))
        np.minimum.at(own, self.wording_of, ranks)
        earliest, pairs = own.copy(), np.hstack([self._index.pairs(own), self._index.pairs()])
        for first, second in (pairs, pairs[::-1]):
            np.minimum.at(earliest, second, own[first])
        return earliest[self.wording_of] < ranks

    def clusters(self, groups: pd.Series | None = None) -> np.ndarray:
        """Number the sets of texts that are chained by copying or by a group, but for chains too long."""
        named = np.full(len(self.wording_of), -1) if groups is None else pd.factorize(groups, sort=True)[0]
        nodes = np.where(named < 0, self.wording_of, self._size + named)
        in_groups = np.unique(np.stack([self.wording_of, nodes])[:, named >= 0], axis=1)
        links, sizes = np.hstack([in_groups, self._index.pairs()]), np.bincount(nodes, minlength=self._size)
        return pd.factorize(_cut_components(links, sizes, self._largest)[nodes])[0]


class _Index:
    """Of distinct wordings. More than `largest` that are alike are a template, with an index of their own."""

    def __init__(self, wordings: pa.Array, replies: np.ndarray, largest: float) -> None:
        self._wordings, self._replies, size = wordings, replies, len(wordings)
        self._words, self._weights = _weighed_words(wordings)
        self._rarest = math.log(size + 1)
        repeated = np.bincount(self._words.indices, minlength=len(self._weights)) > 1
        shareable = self._words @ (self._weights * repeated)
        # A word that occurs once is often a typo or a name, and counts half.
        self._totals = (shareable + self._words @ self._weights) / 2
        self._eligible = np.flatnonzero(
            shareable >= np.maximum(_LEAST_EVIDENCE_IF_CLOSE * self._rarest, LEAST_SIMILARITY * self._totals)
        )
        self._bands = list(_bands(self._words[self._eligible][:, repeated], self._weights[repeated]))
        self._unranked = self._search(np.zeros(size, int))
        component = _components(self._unranked, size)
        sizes = np.bincount(component)
        # Among themselves the template's words weigh nothing. One that is nearly all would only recur.
        templates = np.flatnonzero((sizes > largest) & (sizes < 0.9 * size))
        self._templated = np.isin(component, templates)
        members = (np.flatnonzero(component == template) for template in templates)
        self._templates = [(rows, _Index(wordings.take(rows), replies[rows], largest)) for rows in members]

    def pairs(self, ranks: np.ndarray | None = None) -> np.ndarray:
        """(2, pairs) of near-copies, the most similar first. Those with a low rank are looked for most."""
        own = self._unranked if ranks is None else self._search(ranks)
        inner = (rows[index.pairs(None if ranks is None else ranks[rows])] for rows, index in self._templates)
        return np.hstack([own[:, ~self._templated[own].any(axis=0)], *inner])

    def _search(self, ranks: np.ndarray) -> np.ndarray:
        size, by_rank = len(ranks), np.argsort(ranks[self._eligible], kind="stable")
        candidates = [np.empty(0, int)]
        for band in self._bands:
            order = by_rank[np.argsort(band[by_rank], kind="stable")]
            opens = np.diff(band[order], prepend=~band[order[:1]]) != 0
            texts, later = self._eligible[order], np.flatnonzero(~opens)
            # Each meets its bucket's first and its neighbour, so that a full bucket is not quadratic.
            for partners in (np.flatnonzero(opens)[opens.cumsum() - 1][later], later - 1):
                candidates.append(texts[partners] * size + texts[later])
        pairs = np.stack(np.divmod(np.sort(pd.unique(np.concatenate(candidates))), size))
        blocks = np.array_split(pairs, 1 + pairs.shape[1] // _BLOCK, axis=1)
        rare = self._weights >= self._rarest - math.log(max(_ALWAYS_RARE, _RARE_SHARE * size) + 0.5)
        both = np.column_stack([self._weights, rare])
        shared, rarities = np.vstack([(self._words[a] * self._words[b]) @ both for a, b in blocks]).T
        similarity = shared / (self._totals[pairs].sum(axis=0) - shared)
        evidence = np.where(
            (similarity >= _CLOSE) & (rarities > 0), _LEAST_EVIDENCE_IF_CLOSE, _LEAST_EVIDENCE
        )
        alike = (similarity >= LEAST_SIMILARITY) & (shared >= evidence * self._rarest)
        pairs = pairs[:, alike][:, np.argsort(-similarity[alike], kind="stable")]
        sides = (self._wordings.take(side).to_pylist() for side in pairs)
        return pairs[:, np.fromiter(map(_copied, *sides, *self._replies[pairs].tolist()), bool)]


def copied_from(sources: pd.Series, texts: pd.Series) -> np.ndarray:
    """Whether each of `texts` is a copy of one of `sources`."""
    ranks = np.repeat([0, 1], [len(sources), len(texts)])
    return Copies(pd.concat([sources, texts])).follows(ranks)[len(sources) :]


def _wordings(texts: pd.Series, or_text: bool = True) -> pa.Array:
    """Words and emoji without case, punctuation, links and mentions; the text itself where none is left."""
    raw = pa.array([html.unescape(text) for text in texts.tolist()], pa.large_string())
    words = pc.utf8_lower(pc.utf8_normalize(raw, "NFKC"))
    for pattern, replacement in ((_ADDRESSING, " "), (_NO_WORD, " "), (_STANDS_ALONE, r" \1 ")):
        words = pc.replace_substring_regex(words, pattern, replacement)
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(words))
    words = pc.binary_join(words, pa.scalar(" ", pa.large_string()))
    return pc.if_else(pc.equal(words, ""), raw, words) if or_text else words


def _weighed_words(wordings: pa.Array) -> tuple[csr_array, np.ndarray]:
    """Which words each text has, and each word's inverse document frequency."""
    lists = pc.split_pattern(wordings, " ")
    coded = lists.flatten().dictionary_encode()
    parts = np.ones(len(coded), bool), coded.indices.to_numpy().copy(), lists.offsets.to_numpy().copy()
    words = csr_array(parts, (len(wordings), len(coded.dictionary)))
    words.sum_duplicates()
    return words, np.log((len(wordings) + 1) / np.bincount(words.indices, minlength=words.shape[1]))


def _bands(words: csr_array, weights: np.ndarray) -> Iterator[np.ndarray]:
    """Weighted MinHash: words race with their weights as speeds, and similar texts have the same winners."""
    random, columns = np.random.default_rng(0), words.indices.astype(np.intp)
    for _ in range(_BANDS if words.shape[0] else 0):
        band = np.zeros(words.shape[0], np.uint32)
        for _ in range(_HASHES_PER_BAND):
            times = (random.exponential(size=len(weights)) / weights).astype(np.float32).view(np.uint32)
            band = band * np.uint32(0x9E3779B1) + np.minimum.reduceat(times[columns], words.indptr[:-1])
        yield band


def _replies(texts: pd.Series) -> np.ndarray:
    """Each text's line breaks, and the words after the last: of a pair or a dialogue, what is judged."""
    breaks = texts.str.strip().str.count("\n").to_numpy(int)
    last, lengths = [text.strip().rpartition("\n")[2] for text in texts[breaks > 0].tolist()], 0 * breaks
    lengths[breaks > 0] = [
        len(words.split()) for words in _wordings(pd.Series(last), or_text=False).to_pylist()
    ]
    return np.column_stack([breaks, lengths])


def _copied(first: str, second: str, first_reply: list[int], second_reply: list[int]) -> bool:
    """Shared words are no copy if they stand in another order, or are the context of two replies."""
    ours, theirs = (list(pairwise(text.split())) for text in (first, second))
    shared = set(ours) & set(theirs)
    new_replies = [
        length and 2 * sum(pair in shared for pair in pairs[-length:]) <= length
        for pairs, (_, length) in ((ours, first_reply), (theirs, second_reply))
    ]
    # A copy may add a line of its own.
    replying = (any if first_reply[0] == second_reply[0] else all)(new_replies)
    return not replying and len(shared) >= _LEAST_IN_ORDER * min(len(set(ours)), len(set(theirs)))


def _components(links: np.ndarray, size: int) -> np.ndarray:
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (size, size))
    return connected_components(graph, directed=False)[1]


def _cut_components(links: np.ndarray, sizes: np.ndarray, largest: float) -> np.ndarray:
    """One that would be over `largest` is built from its first links alone, as far as they fit."""
    component = _components(links, len(sizes))
    lumped = np.flatnonzero((np.bincount(component, sizes) > largest)[component]).tolist()
    sets, totals = DisjointSet(lumped), sizes.tolist()
    for first, second in links[:, np.isin(links[0], lumped)].T.tolist():
        if (total := totals[sets[first]] + totals[sets[second]]) <= largest and sets.merge(first, second):
            totals[sets[first]] = total
    component[lumped] = [len(sizes) + sets[node] for node in lumped]
    return component
