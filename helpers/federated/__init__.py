"""Client sampling, partitions, federated averaging and the TFF runtime.

Importing this does not import TensorFlow: making a `FedAvg` or calling `start_tff` does.
"""

# ruff: noqa: F401  (Everything that is imported here is public.)
from helpers.federated._emnist import download_emnist
from helpers.federated._tff import start_tff
from helpers.federated.clients import client_sizes, pool
from helpers.federated.digits import digit_clients
from helpers.federated.fedavg import FedAvg, State
from helpers.federated.partitions import (
    partition_dirichlet,
    partition_iid,
    partition_shards,
    partition_unequal,
)
from helpers.federated.sampling import (
    drop_out,
    sample_available,
    sample_by_size,
    sample_clients,
    sample_in_turn,
    sample_poisson,
    sample_power_of_choice,
    sample_uniform,
)
