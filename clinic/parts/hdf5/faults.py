"""What can be wrong with lesson 14's patient: in its uploads, and in its export script."""

from clinic.parts.hdf5 import checks_patient, uploads
from clinic.parts.hdf5.checks_patient import AS_WRITTEN, CURRENT, MODEL, ONCE, REPORT, UPLOADS
from clinic.patients import Fault, Pipeline, patient_checks

# Several faults share an experiment, so that it does not give the cause away.
COUNT = "Count each office's examples: in the uploads, by id in the files, and in the report."
COMPARE = "Convert the uploads to ink yourself, and look for each stored image among them."
TRACE = "Send counting data through `export` and `batches`, and see what comes out of each."
BY_ROW = "Measure each uploaded scan, and plot that against its row, office by office."
EXTREMES = "Plot each scan's mean ink and its strongest ink. Draw the scans where either one jumps."

ONE_OFFICE = "One office scores worse than it did last month, and the script has not changed since."
BAD_SCORES = ("labels-out-of-step", "lossy-storage")  # These hide any smaller change in accuracy.

FAULTS = [
    Fault(
        "negatives",
        ONE_OFFICE,
        (BY_ROW, EXTREMES, "A run of scans is white on black. Tell paper from ink in each scan."),
        UPLOADS,
        plant=uploads.negatives,
        clashes=(*BAD_SCORES, "inverted"),
    ),
    Fault(
        "wrong-depth",
        ONE_OFFICE,
        (BY_ROW, EXTREMES, "A run of scans has 8 bits, not 12. Scale each by its true depth."),
        UPLOADS,
        plant=uploads.wrong_depth,
        clashes=(*BAD_SCORES, "wrong-scale"),
    ),
    Fault(
        "empty-pages",
        ONE_OFFICE,
        (BY_ROW, EXTREMES, "A run of scans shows only dust. Leave out scans with no real ink."),
        UPLOADS,
        plant=uploads.empty_pages,
        clashes=(*BAD_SCORES, "overlapping-split"),  # That split can bring dropped rows back.
    ),
    Fault(
        "rescanned",
        "This month we exported more examples than the offices handled letters.",
        (
            COUNT,
            "Look for repeats in the uploaded bytes, and again in the ink rounded to 256 levels.",
            "One office scanned another's letters again. Compare rounded ink, and not raw bytes.",
        ),
        UPLOADS,
        plant=uploads.rescanned,
        clashes=("copies-kept",),
    ),
    Fault(
        "string-order",
        "Office 2 is one of our busiest, yet the table has it using under half of its scans.",
        (COUNT, "Print the ids in the order of the report.", "`groups_in` sorts ids as strings."),
        REPORT,
        {'sorted(file["examples"], key=int)': 'sorted(file["examples"].keys())'},
    ),
    Fault(
        "leftovers",
        "The total exported is more than the lines of my table add up to.",
        (COUNT, "Export to an empty folder, and compare.", "`export` keeps the pilot's groups."),
        CURRENT,
        {
            "for name in list(examples):": "for number in range(len(parts)):",
            "del examples[name]": "examples.pop(str(number), None)",
        },
    ),
    Fault(
        "unwritten-rows",
        "Postcodes use all ten digits about equally, so why does my test set have so many zeros?",
        (COMPARE, TRACE, "`export` never writes a last block that is not full."),
        AS_WRITTEN,
        {"len(y) + BLOCK, BLOCK": "len(y) + 1, BLOCK"},
    ),
    Fault(
        "overlapping-split",
        "Several offices score close to 100%. I had not thought that a linear model could.",
        (COMPARE, "Find the images that both files hold.", "`prepare` takes positions for rows."),
        ONCE,
        {"choice(rows,": "choice(len(rows),", "np.setdiff1d(rows, held)": "np.delete(rows, held)"},
    ),
    Fault(
        "copies-kept",
        "We have always exported more examples than the offices handled letters.",
        (COUNT, "Find the images stored twice.", "`first_sightings` forgets earlier offices."),
        ONCE,
        {
            "kept, seen = [], set()": "kept = []",
            "        rows = []\n": "        rows, seen = [], set()\n",
        },
    ),
    Fault(
        "inverted",
        "Two offices have always scored far below most, and their writing is no worse.",
        (COMPARE, "Compare the offices' mean pixel.", "`to_pixels` knows only 8-bit white paper."),
        AS_WRITTEN,
        {"if paper > 0 else": "if paper == 255 else"},
    ),
    Fault(
        "wrong-scale",
        "A few offices have always been well behind the good ones, and nobody knows why.",
        (COMPARE, "Compare the offices' largest pixel.", "`to_pixels` ignores the true depth."),
        AS_WRITTEN,
        {"(ink / full)": "(ink / np.iinfo(ink.dtype).max)"},
    ),
    Fault(
        "lossy-storage",
        "Every office scores badly. The same model got near 90% before we moved to HDF5.",
        (COMPARE, "Count the different pixel values stored.", "`scaleoffset=0` rounds floats."),
        AS_WRITTEN,
        {"x.dtype, fillvalue=0)": "x.dtype, fillvalue=0, scaleoffset=0)"},
    ),
    Fault(
        "labels-out-of-step",
        "Every office scores badly, and more epochs do not help.",
        (COMPARE, TRACE, "`batches` sorts the images twice, and never puts them back in order."),
        MODEL,
        {"images[np.argsort(order)]": "images[order]"},
    ),
]

VARIANTS = [
    ("full = 2**bits - 1", "full = (1 << bits) - 1", "full = int(2.0**bits) - 1"),
    ("if paper > 0 else", "if paper else", "if paper == full else"),
    (
        "(ink / full).astype(np.float32)",
        "np.float32(ink / full)",
        "(1.0 * ink / full).astype('f4')",
    ),
    ("len(rows) // 4", "int(0.25 * len(rows))", "len(rows) >> 2"),
    ("np.setdiff1d(rows, held)", "rows[~np.isin(rows, held)]", "np.setxor1d(rows, held)"),
    ("in list(examples):", "in sorted(examples):", "in list(examples)[::-1]:"),
    ("range(0, len(y) + BLOCK, BLOCK)", "[*range(0, len(y), BLOCK), len(y)]"),
    ("y.dtype, fillvalue=0, scaleoffset=0)", "y.dtype, scaleoffset=0)", "y.dtype, shuffle=True)"),
    ("x.dtype, fillvalue=0)", "x.dtype)", "np.float32, fillvalue=0.0)"),
    ("key=int", "key=float", "key=lambda name: (len(name), name)"),
    ("images[np.argsort(order)]", "images[order.argsort()]", "images[rows.argsort().argsort()]"),
    ("np.eye(10)[y]", "(y[:, None] == np.arange(10))", "np.identity(10)[y]"),
    ("kept", "chosen", "unique"),
    ("seen", "met", "known"),
    ("held", "aside", "held_out"),
    ("ours", "remaining", "others"),
    ("pixels", "stored", "dataset"),
    ("order", "ranking", "by_row"),
    ("odds", "powers", "scores"),
]

PIPELINE = Pipeline(
    "export_and_train",
    FAULTS,
    VARIANTS,
    lambda rng: uploads.upload(*uploads.shuffled_digits(rng), uploads.SIZES, uploads.SCANNERS),
    checks_patient.judge,
    checks_patient.measure,
)
REPAIR, DIAGNOSIS = patient_checks("hdf5", PIPELINE)
