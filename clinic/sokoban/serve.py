"""A web server for the exported pages, with the options of `python -m http.server`."""

import argparse
import functools
import http.server


class Handler(http.server.SimpleHTTPRequestHandler):
    extensions_map = {".js": "text/javascript", ".css": "text/css"}  # Windows may say plain text.

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")  # Another export may get this address next.
        super().end_headers()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("--bind", default="127.0.0.1")
    parser.add_argument("--directory")
    args = parser.parse_args()
    handler = functools.partial(Handler, directory=args.directory)
    http.server.test(handler, port=args.port, bind=args.bind)  # type: ignore[attr-defined]
