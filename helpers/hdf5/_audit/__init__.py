"""How the audit reads a file once, and the checks that turn what it saw into findings."""
