"""Jupyter as a learner needs it. `clinic lab` puts this folder first on Jupyter's search paths."""
