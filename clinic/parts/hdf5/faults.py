"""The slips that lesson 14's export script can be dealt."""

from clinic.parts.hdf5.checks_patient import export_and_train as verify
from clinic.parts.hdf5.checks_patient import measure
from clinic.patients import Fault, Pipeline, patient_checks

__all__ = ["FAULTS", "measure"]

RUINOUS = ("labels-out-of-step", "lossy-storage")  # These drown any smaller change in accuracy.

FAULTS = [
    Fault(
        "string-order",
        "Office 2 is one of our busiest, yet the table has it using under half of its scans.",
        (
            "print each id in the training file beside its count, and compare them with the report.",
            "",
            "",
        ),
        "it works",
        edits={'sorted(file["examples"], key=int)': 'sorted(file["examples"].keys())'},
        clashes=(),
    ),
    Fault(
        "leftovers",
        "The total exported is more than the lines of my table add up to.",
        (
            "export the twelve offices to an empty folder, and compare its files with the owner's.",
            "",
            "",
        ),
        "it works",
        edits={
            "for name in list(examples):": "for number in range(len(parts)):",
            "del examples[name]": "examples.pop(str(number), None)",
        },
        clashes=(),
    ),
    Fault(
        "unwritten-rows",
        "Postcodes use all ten digits about equally, so why does my test set have so many zeros?",
        (
            "send counting data of several lengths through `export`, and read it back with h5py.",
            "",
            "",
        ),
        "it works",
        edits={"len(y) + BLOCK, BLOCK": "len(y) + 1, BLOCK"},
        clashes=(),
    ),
    Fault(
        "overlapping-split",
        "Several offices score close to 100%. I had not thought that a linear model could.",
        ("hash the images in both files, and count the different ones, office by office.", "", ""),
        "it works",
        edits={
            "choice(rows,": "choice(len(rows),",
            "np.setdiff1d(rows, held)": "np.delete(rows, held)",
        },
        clashes=(*RUINOUS, "copies-kept", "inverted", "wrong-scale"),
    ),
    Fault(
        "copies-kept",
        "We exported more examples than the offices handled letters.",
        ("hash the images in both files, and see where those that occur twice are.", "", ""),
        "it works",
        edits={
            "kept, seen = [], set()": "kept = []",
            "        rows = []\n": "        rows, seen = [], set()\n",
        },
        clashes=("leftovers",),
    ),
    Fault(
        "inverted",
        "Two offices score far below the others, and swear that their writing is no worse.",
        (
            "draw some stored examples of every office, and compare each office's mean pixel.",
            "",
            "",
        ),
        "it works",
        edits={"if paper > 0 else": "if paper == 255 else"},
        clashes=RUINOUS,
    ),
    Fault(
        "wrong-scale",
        "Our three worst offices are over ten points behind the good ones, and nobody knows why.",
        ("print the lowest, the highest and the mean stored pixel of every office.", "", ""),
        "it works",
        edits={"(ink / full)": "(ink / np.iinfo(ink.dtype).max)"},
        clashes=(*RUINOUS, "inverted", "unwritten-rows"),
    ),
    Fault(
        "lossy-storage",
        "Every office scores badly. The same model got near 90% before we moved to HDF5.",
        (
            "compare one office's arrays just before `export` with what h5py reads back from the file.",
            "",
            "",
        ),
        "it works",
        edits={"x.dtype, fillvalue=0)": "x.dtype, fillvalue=0, scaleoffset=0)"},
        clashes=("labels-out-of-step",),
    ),
    Fault(
        "labels-out-of-step",
        "Every office scores badly, and more epochs do not help.",
        ("write counting data to a file, and look at what `batches` makes of it.", "", ""),
        "it works",
        edits={"images[np.argsort(order)]": "images[order]"},
        clashes=(),
    ),
]


PIPELINE = Pipeline(
    "export_and_train",
    FAULTS,
    [],
    lambda rng: None,
    lambda answer, plant: verify(answer) or {},
    lambda answer, data: measure(answer),
)
REPAIR, DIAGNOSIS = patient_checks("hdf5", PIPELINE)
