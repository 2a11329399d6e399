import pytest

from dissensus import InputError, read_corpus


@pytest.fixture
def save(tmp_path):
    def save(content, name="votes.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def refusal():
    """The message with which a corpus is refused."""

    def refusal(data, **options):
        with pytest.raises(InputError) as caught:
            read_corpus(data, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal
