"""Self-play: lessons 09 and 10."""
