"""The Jena loader, against a small archive on a loopback server."""

import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd

from helpers import windows as jena
from helpers.windows import Windows, load_jena_climate

TABLE = """"Date Time","p (mbar)","T (degC)"
02.01.2009 23:40:00,990.5,-3.0
02.01.2009 23:50:00,990.6,-3.5
03.01.2009 00:00:00,990.7,-4.0
"""


def test_it_is_fetched_once_and_read_day_first(tmp_path, monkeypatch):
    served = tmp_path / "jena.csv.zip"
    with zipfile.ZipFile(served, "w") as archive:
        archive.writestr("__MACOSX/._clutter", "")
        archive.writestr(jena.MEMBER, TABLE)
    monkeypatch.setattr(jena, "SHA256", hashlib.sha256(served.read_bytes()).hexdigest())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setattr(jena, "URL", f"http://127.0.0.1:{server.server_port}/{served.name}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            frame = load_jena_climate(tmp_path / "cache")
        finally:
            server.shutdown()
    served.unlink()
    assert frame["Date Time"][0] == pd.Timestamp("2009-01-02 23:40")
    assert load_jena_climate(tmp_path / "cache").equals(frame)
    windows = Windows.from_frame(frame, "Date Time", "p (mbar)", "T (degC)", 2)
    assert windows.arrays()[1].tolist() == [-4]
