"""`python -m http.server`, with the same options, for a page made of JavaScript modules."""

import mimetypes
import runpy

if __name__ == "__main__":
    # Windows' registry often calls `.js` plain text, and a browser will not run that as a module.
    for suffix, kind in {".js": "text/javascript", ".css": "text/css"}.items():
        mimetypes.add_type(kind, suffix)
    runpy.run_module("http.server", run_name="__main__")
