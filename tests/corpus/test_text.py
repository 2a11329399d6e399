import pytest
from hypothesis import given
from hypothesis import strategies as st

from dissensus.corpus.text import clean, words


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("Hi @Sam_1, see https://example.org/a?b=1 #Tea!", "hi <user> see <url> <hashtag>"),
        ("<user> paid <number>   <percent>", "<user> paid <number> <percent>"),
        ("<URL> and <USER>", "<url> and <user>"),
        ("1 < 2 and 3 > 2", "1 2 and 3 2"),
        ("Fish &amp; chips &#128514;", "fish chips"),
        ("Привет, ΚΌΣΜΕ! 你好。", "привет κόσμε 你好"),
        ("नमस्ते दुनिया!", "नमस्ते दुनिया"),
        ("cafe\u0301 ♂\ufe0f", "café"),
    ],
)
def test_cleaning(raw, cleaned):
    assert clean(raw) == cleaned


@given(st.text("abcXY <>@#:/._-!é你1\n"))
def test_cleaning_twice_changes_nothing(text):
    assert clean(clean(text)) == clean(text)


def test_scripts_without_spaces_are_split_by_character():
    assert words("<user> 你好 Tea") == ["<user>", "你", "好", "tea"]
