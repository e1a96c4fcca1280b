"""The processes behind `start_tff`."""
