"""Grading: find the answers, run them in a supervised process, and write the reports."""
