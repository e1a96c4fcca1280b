"""The library that Pipeline Clinic's lessons teach, for you to keep.

Each topic is imported by name (`helpers.federated`, `helpers.hdf5`, `helpers.windows`,
`helpers.sokoban`), so that importing one does not load what the others need. A file with no
underscore in its path is written to be read from top to bottom.
"""
