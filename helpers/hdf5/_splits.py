"""Find the splits of an ordinary training file, from the names and shapes of its datasets."""

import math
import re
from collections import Counter
from contextlib import suppress

from helpers.hdf5._files import H5PY_ERRORS, LABEL, SPLIT, Datasets
from helpers.hdf5._formats import Frame

SIDE_LIST = re.compile(r"classes|names|vocab|mean|std|ind(ex|ices)|idx", re.IGNORECASE)
UNSPLIT = "data"  # the id of examples whose names mention no split
FEWEST_ROWS = 10  # in a table that has neither labels nor the name of a split
MOST_ARRAYS = 20  # More arrays of one length are examples, stored one to a dataset.


def find_splits(datasets: Datasets) -> dict[str, Datasets]:
    """Each split's features, by name. `X_train`, `train/X` and `X/train` are all `X` of `train`."""
    named: dict[str, Datasets] = {}
    spelling: dict[str, str] = {}  # X_train and x_test are one feature.
    for path, dataset in datasets.items():
        if match := SPLIT.search(path):
            name = SPLIT.sub("", path).replace("//", "/").strip("/_-. ") or "x"
            split, name = (spelling.setdefault(word.lower(), word) for word in (match[1], name))
            named.setdefault(split, {})[name] = dataset
    folders = {path.partition("/")[0] for path in datasets if "/" in path}
    splits = {split: _table(own, len(named) > 1, split in folders) for split, own in named.items()}
    splits = {split: table for split, table in splits.items() if table}

    taken = {id(dataset) for split in splits for dataset in named[split].values()}
    rest = {path: dataset for path, dataset in datasets.items() if id(dataset) not in taken}
    if not any(map(LABEL.search, rest)):  # Arrays in groups might be a model's weights.
        rest = {p: d for p, d in rest.items() if "/" not in p or isinstance(d, Frame)}
    unsplit = _table(rest, False, False)
    # Beside splits, it is a table only if it is like one of them, as X and y are like X_test.
    if unsplit and (not splits or any(set(table) <= set(unsplit) for table in splits.values())):
        splits[UNSPLIT] = unsplit
    return dict(sorted(splits.items()))


def _table(datasets: Datasets, one_of_several: bool, is_group: bool) -> Datasets:
    """The datasets that have a row for each example, or should have. Empty if there is no table."""
    arrays, kinds = {}, {}
    for name, dataset in datasets.items():
        with suppress(*H5PY_ERRORS):  # There are types that h5py cannot read.
            if getattr(dataset, "shape", None):
                kinds[name], arrays[name] = dataset.dtype.kind, dataset
    if not arrays:
        return {}

    lengths = {name: array.shape[0] for name, array in arrays.items()}
    alike = Counter(lengths.values())
    paired = {rows for name, rows in lengths.items() if LABEL.search(name) and alike[rows] > 1}
    # The examples are in the largest dataset, by preference one that has labels of its length.
    sizes = {name: math.prod(array.shape) for name, array in arrays.items()}
    main = max(arrays, key=lambda n: (not SIDE_LIST.search(n), lengths[n] in paired, sizes[n]))
    rows = lengths[main]
    features = {name for name in arrays if lengths[name] == rows}
    inputs = {name for name in arrays if len(arrays[name].shape) > 1 and not LABEL.search(name)}
    labels = {name for name in arrays if LABEL.search(name) and kinds[name] not in "OS"}
    # Another length means a list of classes or the like, unless it is nearly the right one, or the
    # table would be left without inputs or labels. Then it is a fault, for the audit to report.
    astray = {name for name in arrays if abs(lengths[name] - rows) <= rows / 10}
    astray.update(*(part for part in (inputs, labels) if not part & features))
    features |= {n for n in astray if not (SIDE_LIST.search(n) or SPLIT.search(n))}

    wide = sum(len(arrays[name].shape) > 1 or kinds[name] in "OS" for name in features)
    columns = [column for name in features for column in arrays[name].dtype.names or [name]]
    labelled = len(columns) > 1 and any(map(LABEL.search, [*features, *columns]))
    numbers = sum(kinds[name] in "iuf" for name in features)
    filled = wide or numbers > 1 or (one_of_several and len(columns) > 1)
    plausible = wide <= MOST_ARRAYS and (one_of_several or rows >= FEWEST_ROWS)
    if not (is_group or isinstance(arrays[main], Frame) or labelled or (filled and plausible)):
        return {}
    # What cannot be read stays in, to be reported. Single values and other lengths go.
    single = {name for name, dataset in datasets.items() if not getattr(dataset, "shape", True)}
    left_out = single | (arrays.keys() - features)
    return {name: dataset for name, dataset in datasets.items() if name not in left_out}
