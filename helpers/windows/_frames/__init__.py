"""What `Windows.from_frame` needs to read an untidy table."""
