"""Write pandas_sample.h5 with pandas, which needs PyTables for it. Then run gzip on it."""

from pathlib import Path

import numpy as np
import pandas as pd


def table(rows, seed):
    rng = np.random.RandomState(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["height", "blood_test", "dose"])
    names = [f"patient {seed}.{row}" for row in range(rows)]
    return frame.assign(age=rng.randint(20, 90, rows), label=np.arange(rows) % 3, name=names)


def train_and_test():
    """Row 2 of the test set is row 31 of the training set. It also has a NaN and a stray label."""
    train, test = table(40, 0), table(20, 1)
    test.iloc[2] = train.iloc[31]
    test.loc[5, "dose"], test.loc[7, "label"] = np.nan, 255
    return train, test


if __name__ == "__main__":
    train, test = train_and_test()
    with pd.HDFStore(Path(__file__).with_name("pandas_sample.h5"), "w", complevel=9) as store:
        for form in ("fixed", "table"):
            options = {"format": form} | ({"index": False} if form == "table" else {})
            store.put(f"{form}/alone/df", train, **options)
            store.put(f"{form}/splits/train", train, **options)
            store.put(f"{form}/splits/test", test, **options)
            store.put(f"{form}/pair/X", pd.DataFrame(train.iloc[:, :3].to_numpy()), **options)
            store.put(f"{form}/pair/y", train["label"], **options)
            store.put(f"{form}/sites/oslo", train, **options)
            store.put(f"{form}/sites/lima", table(25, 2), **options)
        store.put("empty/train", train)
        store.put("empty/test", test[:0])
