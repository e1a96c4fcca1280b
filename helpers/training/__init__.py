"""Find out by experiment why a Keras model does not train. `docs/training.md` is the manual."""

from helpers.training.examining import examine as examine
