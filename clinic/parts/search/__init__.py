"""Sokoban and search: lesson 08."""
