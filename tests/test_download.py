import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from helpers._download import DownloadError, download

BODY = bytes(range(256)) * 400
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def server():
    """A loopback server. Each request takes the next of `server.replies`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(self.server.replies.pop(0))

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.url = f"http://127.0.0.1:{running.server_port}/file.bin"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def test_a_file_is_fetched_once(server, tmp_path):
    server.replies = [BODY, BODY]
    for _ in range(2):
        assert download(server.url, SHA256, tmp_path).read_bytes() == BODY
    assert len(server.replies) == 1


@pytest.mark.parametrize(
    "reply, message", [(BODY[:5000], "connection broke"), (BODY[::-1], "wrong checksum")], ids=len
)
def test_a_bad_download_leaves_nothing_and_can_be_repeated(server, tmp_path, reply, message):
    server.replies = [reply, BODY]
    with pytest.raises(DownloadError, match=message):
        download(server.url, SHA256, tmp_path)
    assert not list(tmp_path.iterdir())
    assert download(server.url, SHA256, tmp_path).read_bytes() == BODY


def test_offline_the_message_says_so(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(DownloadError, match="offline"):
            download(f"http://127.0.0.1:{deaf.getsockname()[1]}/file.bin", SHA256, tmp_path)
