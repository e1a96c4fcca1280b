"""The EMNIST loader, against a server on the loopback interface and a small archive."""

import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from helpers._download import DownloadError
from helpers.federated import _emnist as emnist
from helpers.federated import download_emnist

FILES = {"fed_emnist_digitsonly_train.h5": b"train" * 999, "fed_emnist_digitsonly_test.h5": b"test"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body[: self.server.cut_at])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve(monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.cut_at = 0, None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(emnist, "URL", f"http://127.0.0.1:{server.server_port}/emnist.tar.bz2")

    def offer(files):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:bz2") as tar:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        server.body = archive.getvalue()
        monkeypatch.setattr(emnist, "SHA256", hashlib.sha256(server.body).hexdigest())
        return server

    yield offer
    server.shutdown()
    server.server_close()


def contents(files):
    return {path.name: path.read_bytes() for path in files}


def test_it_downloads_once(serve, tmp_path):
    server = serve(FILES)
    files = download_emnist(tmp_path / "my données")
    assert contents(files) == FILES
    assert files.test.read_bytes() == b"test"
    assert download_emnist(tmp_path / "my données") == files
    assert server.requests == 1


def test_a_broken_download_leaves_nothing_and_can_be_repeated(serve, tmp_path):
    server = serve(FILES)
    server.cut_at = 50
    with pytest.raises(DownloadError):
        download_emnist(tmp_path)
    assert not list(tmp_path.iterdir())
    server.cut_at = None
    assert contents(download_emnist(tmp_path)) == FILES


def test_interrupted_unpacking_is_not_taken_for_finished(serve, tmp_path, monkeypatch):
    def copy_a_little(source, target):
        target.write(source.read(2))
        target.flush()
        assert not list(tmp_path.glob("fed_*"))  # So even a kill would leave no half file.
        raise KeyboardInterrupt

    server = serve(FILES)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(emnist.shutil, "copyfileobj", copy_a_little)
        download_emnist(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["emnist.tar.bz2"]
    assert contents(download_emnist(tmp_path)) == FILES
    assert server.requests == 1


def test_offline_the_message_says_so_unless_the_files_are_here(serve, tmp_path):
    server = serve(FILES)
    files = download_emnist(tmp_path / "before")
    server.shutdown()
    server.server_close()
    with pytest.raises(DownloadError, match="offline"):
        download_emnist(tmp_path / "after")
    files.test.unlink()
    assert contents(download_emnist(tmp_path / "before")) == FILES


def test_only_the_two_files_are_unpacked(serve, tmp_path):
    serve({"../stray.txt": b"x", **{f"inner/{name}": data for name, data in FILES.items()}})
    assert contents(download_emnist(tmp_path / "cache")) == FILES
    assert {path.name for path in tmp_path.rglob("*")} == {"cache", "emnist.tar.bz2", *FILES}


def test_a_missing_file_is_named(serve, tmp_path):
    serve({"fed_emnist_digitsonly_train.h5": b"train"})
    with pytest.raises(DownloadError, match="does not hold fed_emnist_digitsonly_test.h5"):
        download_emnist(tmp_path)
