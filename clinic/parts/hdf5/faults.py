"""The slips that lesson 14's export script can be dealt."""

from clinic.parts.hdf5.checks_patient import measure
from clinic.patients import Fault

__all__ = ["FAULTS", "measure"]

RUINOUS = ("labels-out-of-step", "lossy-storage")  # These drown any smaller change in accuracy.

FAULTS = [
    Fault(
        "string-order",
        {'sorted(file["examples"], key=int)': 'sorted(file["examples"].keys())'},
        "Office 2 is one of our busiest, yet the table has it using under half of its scans.",
        "print each id in the training file beside its count, and compare them with the report.",
    ),
    Fault(
        "leftovers",
        {
            "for name in list(examples):": "for number in range(len(parts)):",
            "del examples[name]": "examples.pop(str(number), None)",
        },
        "The total exported is more than the lines of my table add up to.",
        "export the twelve offices to an empty folder, and compare its files with the owner's.",
    ),
    Fault(
        "unwritten-rows",
        {"len(y) + BLOCK, BLOCK": "len(y) + 1, BLOCK"},
        "Postcodes use all ten digits about equally, so why does my test set have so many zeros?",
        "send counting data of several lengths through `export`, and read it back with h5py.",
    ),
    Fault(
        "overlapping-split",
        {"choice(rows,": "choice(len(rows),", "np.setdiff1d(rows, held)": "np.delete(rows, held)"},
        "Several offices score close to 100%. I had not thought that a linear model could.",
        "hash the images in both files, and count the different ones, office by office.",
        (*RUINOUS, "copies-kept", "inverted", "wrong-scale"),
    ),
    Fault(
        "copies-kept",
        {
            "kept, seen = [], set()": "kept = []",
            "        rows = []\n": "        rows, seen = [], set()\n",
        },
        "We exported more examples than the offices handled letters.",
        "hash the images in both files, and see where those that occur twice are.",
        ("leftovers",),
    ),
    Fault(
        "inverted",
        {"if paper > 0 else": "if paper == 255 else"},
        "Two offices score far below the others, and swear that their writing is no worse.",
        "draw some stored examples of every office, and compare each office's mean pixel.",
        RUINOUS,
    ),
    Fault(
        "wrong-scale",
        {"(ink / full)": "(ink / np.iinfo(ink.dtype).max)"},
        "Our three worst offices are over ten points behind the good ones, and nobody knows why.",
        "print the lowest, the highest and the mean stored pixel of every office.",
        (*RUINOUS, "inverted", "unwritten-rows"),
    ),
    Fault(
        "lossy-storage",
        # Whole numbers lose nothing by this option. For floats, it is how many decimals to keep.
        {"x.dtype, fillvalue=0)": "x.dtype, fillvalue=0, scaleoffset=0)"},
        "Every office scores badly. The same model got near 90% before we moved to HDF5.",
        "compare one office's arrays just before `export` with what h5py reads back from the file.",
        ("labels-out-of-step",),
    ),
    Fault(
        "labels-out-of-step",
        {"images[np.argsort(order)]": "images[order]"},
        "Every office scores badly, and more epochs do not help.",
        "write counting data to a file, and look at what `batches` makes of it.",
    ),
]
