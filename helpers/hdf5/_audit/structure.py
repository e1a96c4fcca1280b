"""Faults in the headers: `unreadable`, `empty-client`, `length-mismatch`, `schema-mismatch`."""

from collections import Counter, defaultdict
from statistics import mode

from helpers.hdf5._audit.scanning import Summary
from helpers.hdf5._files import LABEL
from helpers.hdf5.report import FileFinding, finding


def unreadable(clients: list[Summary], file: str = "the file") -> list[FileFinding]:
    evidence = [(client.id, why) for client in clients for why in client.unreadable.values()]
    summary = f"Part of {file} could not be read, and so was not audited."
    remedy = "Write that part again: as data and not as a link, with gzip or with no compression."
    return finding("unreadable", "error", summary, evidence, remedy)


def empty_clients(clients: list[Summary]) -> list[FileFinding]:
    evidence = [(c.id, "no feature has a row") for c in clients if c.empty and not c.unreadable]
    remedy = "Leave such clients out: an average over no examples is NaN."
    return finding("empty-client", "error", "A client has no examples.", evidence, remedy)


def length_mismatches(clients: list[Summary]) -> list[FileFinding]:
    evidence = [
        (client.id, ", ".join(f"{name!r} has length {rows:,}" for name, rows in lengths.items()))
        for client in clients
        for lengths in client.tables
        if len(set(lengths.values())) > 1
    ]
    summary = "The features of one client differ in length."
    remedy = "Rebuild the client from its source: trimming may pair examples with wrong labels."
    return finding("length-mismatch", "error", summary, evidence, remedy)


def schema_mismatches(clients: list[Summary], are_splits: bool) -> list[FileFinding]:
    """Compare each client with the majority, one feature at a time."""
    clients = [client for client in clients if not client.empty]
    if are_splits:  # Where two disagree, the larger, or else the training set, is right.
        clients.sort(key=lambda split: (-split.examples, "train" not in split.id.lower()))
    holders = Counter(name for client in clients for name in {*client.features, *client.unreadable})
    forms: dict[str, dict[str, str]] = defaultdict(dict)  # by feature and client
    for client in clients:
        for name, feature in client.features.items():
            if feature.shape[:1] != (0,):  # The type of an empty list is an accident.
                forms[name][client.id] = feature.form
    evidence = []
    for name, held in sorted(holders.items()):
        usual, common = mode(forms[name].values() or [""]), held >= len(clients) / 2
        for client in clients:
            if name not in client.features and name not in client.unreadable:
                if common and not (are_splits and _may_lack(client, name, clients)):
                    evidence.append((client.id, f"has no {name!r}"))
            elif not common and not are_splits:
                evidence.append((client.id, f"has {name!r}, which most others lack"))
            elif (form := forms[name].get(client.id, usual)) != usual:
                evidence.append((client.id, f"{name!r} is {form}, not {usual}"))
    summary = "A client's features, types or shapes differ from those of the others."
    remedy = "Convert them to match: one model reads every client."
    return finding("schema-mismatch", "error", summary, evidence, remedy)


def _may_lack(split: Summary, name: str, splits: list[Summary]) -> bool:
    """A competition's test set has no labels, and has ids that the training set lacks."""
    unlabelled = split.id.lower().startswith("test") and not any(map(LABEL.search, split.features))
    return bool(unlabelled and LABEL.search(name)) or name not in splits[0].features
