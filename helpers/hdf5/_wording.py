"""Short lists and plurals for messages."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    """'1 client', '3,383 clients'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(values: Sequence[object], most: int = 6) -> str:
    """The first few values, quoted so that no name can pass for part of the message."""
    shown = ", ".join(repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
