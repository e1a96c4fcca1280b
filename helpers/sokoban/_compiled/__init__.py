"""The rules, the searches and the level generator, compiled with numba."""
