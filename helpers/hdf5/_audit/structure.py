"""Faults in the headers: `unreadable`, `empty-client`, `length-mismatch`, `schema-mismatch`."""

from collections import Counter

from helpers.hdf5._audit.scanning import Feature, Summary
from helpers.hdf5._files import LABEL
from helpers.hdf5.report import FileFinding, finding


def unreadable(clients: list[Summary], file: str = "the file") -> list[FileFinding]:
    evidence = {
        client.id: "; ".join(f"{n!r} {why}" if n else why for n, why in client.unreadable.items())
        for client in clients
        if client.unreadable
    }
    summary = f"Part of {file} could not be read, and so was not audited."
    remedy = "Write that part again: as data and not as a link, with gzip or with no compression."
    return finding("unreadable", "error", summary, evidence, remedy)


def empty_clients(clients: list[Summary]) -> list[FileFinding]:
    evidence = {
        client.id: "no feature has a row" if client.features else "has no datasets"
        for client in clients
        if _is_empty(client) and not client.unreadable
    }
    remedy = "Leave such clients out: an average over no examples is NaN."
    return finding("empty-client", "error", "A client has no examples.", evidence, remedy)


def _is_empty(client: Summary) -> bool:
    return not any(feature.shape and feature.shape[0] for feature in client.features.values())


def length_mismatches(clients: list[Summary]) -> list[FileFinding]:
    evidence = {
        client.id: ", ".join(f"{name!r} has length {rows:,}" for name, rows in lengths.items())
        for client in clients
        for lengths in client.tables
        if len(set(lengths.values())) > 1
    }
    summary = "The features of one client differ in length."
    remedy = "Rebuild the client from its source: trimming may pair examples with wrong labels."
    return finding("length-mismatch", "error", summary, evidence, remedy)


def schema_mismatches(clients: list[Summary], are_splits: bool) -> list[FileFinding]:
    """Compare each client with the majority, one feature at a time."""
    clients = [client for client in clients if not _is_empty(client)]
    if are_splits:  # Where two disagree, the larger, or else the training set, is right.
        clients.sort(key=lambda split: (-split.examples, "train" not in split.id.lower()))
    holders = Counter(name for client in clients for name in {*client.features, *client.unreadable})
    forms: dict[str, Counter[str]] = {}
    for client in clients:
        for name, feature in client.features.items():
            if feature.shape[:1] != (0,):  # The type of an empty list is an accident.
                forms.setdefault(name, Counter())[_form(feature)] += 1
    usual = {name: counted.most_common(1)[0][0] for name, counted in forms.items()}
    common = [name for name, held in holders.items() if held >= len(clients) / 2]

    evidence = {}
    for client in clients:
        faults = [
            f"has no {name!r}"
            for name in sorted(common)
            if name not in client.features
            and name not in client.unreadable
            and not (are_splits and _may_lack(client, name, clients))
        ]
        for name, feature in client.features.items():
            if holders[name] < len(clients) / 2 and not are_splits:
                faults.append(f"has {name!r}, which most others lack")
            elif feature.shape[:1] != (0,) and _form(feature) != usual[name]:
                faults.append(f"{name!r} is {_form(feature)}, not {usual[name]}")
        if faults:
            evidence[client.id] = "; ".join(faults)
    summary = "A client's features, types or shapes differ from those of the others."
    remedy = "Convert them to match: one model reads every client."
    return finding("schema-mismatch", "error", summary, evidence, remedy)


def _may_lack(split: Summary, name: str, splits: list[Summary]) -> bool:
    """A competition's test set has no labels, and has ids that the training set lacks."""
    unlabelled = split.id.lower().startswith("test") and not any(map(LABEL.search, split.features))
    return bool(unlabelled and LABEL.search(name)) or name not in splits[0].features


def _form(feature: Feature) -> str:
    if not feature.shape:
        return f"a single {feature.type}"
    return f"{feature.type}[{', '.join(['n', *map(str, feature.shape[1:])])}]"
