import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dissensus.corpus.download import fetch
from dissensus.corpus.spec import Download
from dissensus.errors import InputError


@pytest.fixture
def published(tmp_path, monkeypatch):
    """Two files on a loopback server, pinned by the ids that git gives them."""
    monkeypatch.setattr("dissensus.corpus.download.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    ids = {}
    for name in ("corpus.json", "split.json"):
        (tmp_path / name).write_text(f'"{name}"')
        ids[name] = subprocess.check_output(["git", "hash-object", tmp_path / name], text=True).strip()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Download(url=f"http://127.0.0.1:{server.server_port}", files=ids), server
        server.shutdown()


def test_files_are_fetched_once(published, tmp_path):
    path = fetch(published[0])
    assert (path.read_text(), path.with_name("split.json").read_text()) == ('"corpus.json"', '"split.json"')
    (tmp_path / "corpus.json").unlink()
    assert fetch(published[0]) == path


def test_a_damaged_cache_is_fetched_again(published):
    fetch(published[0]).write_text("half")
    assert fetch(published[0]).read_text() == '"corpus.json"'


def test_another_file_is_refused_and_not_kept(published, tmp_path):
    (tmp_path / "corpus.json").write_text("other")
    with pytest.raises(InputError, match="not the pinned file"):
        fetch(published[0])
    assert not list((tmp_path / "cache").rglob("*.json"))


def test_without_the_server_the_message_says_what_to_get_and_how_to_pass_it(published):
    download, server = published
    server.shutdown()
    server.server_close()
    with pytest.raises(
        InputError, match=r"Save http.*corpus\.json and http.*split\.json .* --data FOLDER/corpus"
    ):
        fetch(download)
