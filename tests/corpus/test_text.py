import pytest
from hypothesis import given
from hypothesis import strategies as st

from dissensus.corpus.text import clean, word_spans, words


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


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("Hi @Sam_1, see HTTPS://example.org/a?b=1😂", "Hi <user> , see <url> 😂"),
        ("#LoveWins#USAToday #no_way #Covid19 in C#", "#Love Wins #USA Today #no way #Covid 19 in C#"),
        ("Fish &amp; chips&#128514;&#128514; :-( $5?!", "Fish & chips 😂 😂 :-( $5?!"),
        ("soup\u2764\ufe0ftea 👍🏽", "soup \u2764 tea 👍🏽"),
        ("aw\u200bful\x00\ud83d\n<number>", "awful <number>"),
        ("नमस्ते दुनिया!", "नमस्ते दुनिया!"),
    ],
)
def test_light_cleaning(raw, cleaned):
    assert clean(raw, "light") == cleaned


def test_an_emoticon_is_a_word_of_an_explanation():
    text = "soup :-( <3 (tea): D"
    assert [text[start:end] for start, end in word_spans(text)] == ["soup", ":-(", "<3", "tea", "D"]
