"""Self-play in the browser: lesson 11."""
