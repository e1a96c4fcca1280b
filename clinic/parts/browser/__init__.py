"""Self-play in the browser: lesson 11, of the part `selfplay`."""
