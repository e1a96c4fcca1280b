"""HDF5: lessons 04 and 05."""
