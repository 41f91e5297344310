"""Reading which class each treatment is in."""

from collections import Counter

from schemas.faults import shown
from schemas.meta_analysis.columns import Columns
from schemas.meta_analysis.network import Network
from schemas.meta_analysis.options import Classes


def read_classes(classes: Classes, columns: Columns, network: Network) -> dict[str, str]:
    """The class of each treatment that has one."""
    frame, faults = columns.frame, columns.frame.faults
    pairs: set[tuple[str, str]] = set()
    if (classes.column is None) == (classes.members is None):
        faults.add(("classes",), "Give either column or members.")
    elif classes.members is not None:
        pairs = {(name, group) for group, names in classes.members.items() for name in names}
    elif (header := frame.find(str(classes.column))) is None:
        faults.add(("classes", "column"), f"There is no column {shown(classes.column)}.")
    else:
        labels = columns.labels(header, optional=True)
        arms = zip(network.treatment.tolist(), network.rows.tolist(), strict=True)
        pairs = {
            (network.treatments[t], labels[row]) for t, row in arms if row >= 0 and labels[row]
        }
    class_of: dict[str, str] = {}
    for name, group in sorted(pairs):
        if name not in network.treatments:
            faults.add(("classes", "members", group), f"There is no treatment {shown(name)}.")
        elif class_of.setdefault(name, group) != group:
            both = f"{shown(class_of[name])} and {shown(group)}"
            faults.add(("classes",), f"{shown(name)} is in two classes, {both}.")
    if isinstance(classes.sd, list):
        for name, times in Counter(name for sharing in classes.sd for name in sharing).items():
            if name not in class_of.values() or times > 1:
                faults.add(("classes", "sd"), f"{shown(name)} must be a class, and listed once.")
    return class_of
