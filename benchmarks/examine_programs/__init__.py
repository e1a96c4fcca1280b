"""Small training programs, written for this project, on which `examine` is measured."""
