"""Client sampling: lessons 01 to 03."""
