import base64
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from dissensus.auditing import audit_corpus
from dissensus.corpus.simulated import simulate_corpus
from dissensus.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

MARKUP = "<script>alert(1)</script>"
NAMES = (MARKUP[:8], r"$\frac{$ or $5", "侮辱")


def page_of(corpus, folder, boundary=None):
    return audit_corpus(corpus, boundary).write(folder).read_text(encoding="utf-8")


def drawings(page):
    return [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'base64,([^"]+)"', page)]


def test_the_page_is_self_contained_and_the_json_is_beside_it(tmp_path):
    audit = audit_corpus(replace(simulate_corpus(300), dropped={"blank votes": 1234}))
    path = audit.write(tmp_path / "new folder")
    page = path.read_text(encoding="utf-8")
    assert json.loads((path.parent / "audit.json").read_text()) == audit.to_dict()
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "1,234 blank votes" in page
    assert "Simulated data" in page and "simulated data" in audit.summary()
    assert ["Simulated data" in "".join(drawing.itertext()) for drawing in drawings(page)] == [True] * 4


def test_each_chart_is_also_a_pdf_and_an_earlier_audits_are_gone(make_corpus, tmp_path):
    audit_corpus(simulate_corpus(300)).write(tmp_path)
    assert [path.read_bytes()[:4] for path in tmp_path.glob("audit-*.pdf")] == [b"%PDF"] * 4
    page_of(make_corpus(["ab", "ab", "bb", "aab"]), tmp_path)
    assert [path.name for path in tmp_path.glob("*.pdf")] == ["audit-classes.pdf"]


def test_texts_appear_only_behind_a_closed_content_warning(make_corpus, tmp_path):
    page = page_of(make_corpus(["ab", "ab", "bb"], items={"text": ["rude words"] * 3}), tmp_path)
    assert "rude words" in page
    assert "rude words" not in re.sub(r"<details><summary>Content warning.*?</details>", "", page, flags=re.S)


def test_whatever_the_user_wrote_stays_text(make_corpus, tmp_path):
    random = np.random.default_rng(0)
    ballots = [{name: str(random.choice(NAMES)) for name in NAMES} for _ in range(40)]
    masks = {f"item-{n}": [[1, 0], [1, 1], [0, 1]] for n in range(40)}
    corpus = make_corpus(
        ballots, NAMES, {"text": [MARKUP] * 40}, ordinal=True, rationales=masks, dropped={MARKUP: 1}
    )
    page = page_of(replace(corpus, name=MARKUP), tmp_path)
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page
    assert "&amp;lt;" not in page
    assert set(NAMES) <= set(drawings(page)[0].itertext())


KINDS = {
    "single labels": ({"ballots": list("abcab")}, "cannot be measured"),
    "a single label each, with ids": ({"ballots": [{"p": "a"}, {"q": "b"}], "classes": "ab"}, "0 of 2 share"),
    "one class": ({"ballots": ["aa"] * 30, "classes": "a"}, "Alpha is undefined"),
    "perfect agreement": ({"ballots": ["aa", "bb"] * 20}, "disagree on 0.0%"),
    "only ties": ({"ballots": ["abc"] * 25}, "25 items are tied"),
    "no annotator ids": ({"ballots": ["ab", "a"]}, "who cast each vote"),
    "unordered": ({"ballots": [{"p": "a", "q": "b"}] * 20}, "a (+100.0)"),
    "shares": ({"ballots": ["a", "b"], "classes": "ab", "counted": False}, "without the number of votes"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_corpus_gets_an_honest_page(make_corpus, tmp_path, kind):
    options, sentence = KINDS[kind]
    page = page_of(make_corpus(**options), tmp_path)
    assert sentence in page
    assert not re.search(r"\b(nan|None|inf)\b", re.sub(r'base64,[^"]+', "", page))


def test_a_boundary_without_rationales_still_gets_a_page(make_corpus, tmp_path):
    corpus = make_corpus(["bbc"], rationales={"item-0": [[1], [1], [1]]})
    assert "[0 pairs]" in page_of(corpus, tmp_path, ("a", "b"))


def test_many_classes_and_annotators_keep_the_page_short(make_corpus, tmp_path):
    random = np.random.default_rng(0)
    classes = [f"topic {n}" for n in range(50)]
    ballots = [
        {f"w{random.integers(3000)}": classes[n] for n in random.integers(0, 50, 2)} for _ in range(3000)
    ]
    page = page_of(make_corpus(ballots, classes), tmp_path)
    assert page.count("<tr") < 450
    assert "The 300 busiest annotators" in page and "Other pairs of classes" in page


def test_a_folder_that_cannot_be_written_is_named(make_corpus, tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="taken: cannot write"):
        audit_corpus(make_corpus(["aa"])).write(tmp_path / "taken")
