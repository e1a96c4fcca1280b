"""Training data in HDF5 files, by client or by split: write it, read it, audit it."""

from helpers.hdf5._tff import as_client_data
from helpers.hdf5.auditing import audit
from helpers.hdf5.reading import open_clients
from helpers.hdf5.writing import write_clients

__all__ = ["as_client_data", "audit", "open_clients", "write_clients"]
