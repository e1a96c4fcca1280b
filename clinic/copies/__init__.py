"""Learners' saved notebooks: the one reader, and the merge that brings a copy up to date."""

from clinic.copies.merging import is_out_of_date, updated
from clinic.copies.reading import copies_in, read_copy
from clinic.manifest import Copy, Manifest

__all__ = ["Copy", "Manifest", "copies_in", "is_out_of_date", "read_copy", "updated"]
