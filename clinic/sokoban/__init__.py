"""`clinic sokoban`: training runs in a folder, and the exported web page."""
