"""The covariates of the trial's centres, and of those to be predicted."""

from collections import Counter

import numpy as np

from schemas.faults import Faults, shown
from schemas.frame import Frame, read_table
from schemas.results import Floats, Ints
from schemas.trial_cea.options import MAX_MAGNITUDE, MAX_NEW_CENTRES, TrialOptions
from schemas.trial_cea.trial import Centres


def read_centres(
    spec: TrialOptions, patients: Frame, names: tuple[str, ...], centre: Ints, faults: Faults
) -> Centres | None:
    """`centre` is that of each row of `patients`. None if there are faults."""
    earlier_faults = len(faults.found)
    covariates = spec.centre_covariates.either()
    for name in sorted(set(covariates) & set(spec.covariates.either())):
        message = f"{shown(name)} cannot be both a patient's covariate and a centre's."
        faults.add(("centre_covariates",), message)
    if spec.centres is None:
        known = dict(zip(names, _from_patients(patients, covariates, centre), strict=True))
    else:
        table = read_table(spec.centres, ("centres",), faults)
        known = {} if table is None else _from_table(table, spec, names)
    for name, values in spec.new_centres.items():
        if name in known:
            faults.add(("new_centres", name), f"{shown(name)} is already a centre.")
        elif sorted(values) != covariates:
            faults.add(("new_centres", name), f"Give a value for each of {covariates}, no more.")
        else:
            known[name] = np.array([values[covariate] for covariate in covariates], float)
    if len(known) - len(names) > MAX_NEW_CENTRES:
        faults.add(("centres",), f"At most {MAX_NEW_CENTRES} centres can be predicted.")
    if len(faults.found) > earlier_faults:
        return None
    z = np.array([known.pop(name) for name in names])
    return Centres(tuple(covariates), z, dict(sorted(known.items())))


def _columns(frame: Frame, covariates: list[str]) -> Floats:
    """`[row, covariate]`."""
    values = np.zeros((len(frame), len(covariates)))
    for column, name in zip(values.T, covariates, strict=True):
        if (header := frame.find(name)) is None:
            frame.faults.add(
                ("centre_covariates",),
                f"The centre covariate {shown(name)} is not a column of {frame.loc[0]}, which has "
                f"{frame.headers[:30]}.",
                column=name,
            )
        else:
            column[:] = frame.numbers(header)
            frame.fault(abs(column) > MAX_MAGNITUDE, header, f"{header} is too large.")
    return values


def _from_patients(frame: Frame, covariates: list[str], centre: Ints) -> Floats:
    values = _columns(frame, covariates)
    z = np.empty((centre.max() + 1, len(covariates)))
    z[centre[::-1]] = values[::-1]
    for name, differs in zip(covariates, abs(values - z[centre]).T > 0, strict=True):
        message = f"{name} is a centre covariate, but differs here from its centre's first row."
        frame.fault(differs, frame.find(name), message)
    return z


def _from_table(frame: Frame, spec: TrialOptions, names: tuple[str, ...]) -> dict[str, Floats]:
    own_header = spec.columns.get("centre")
    alike = own_header is not None and frame.find(own_header) is not None
    header = frame.roles(["centre"], {"centre": str(own_header)} if alike else {})
    values = _columns(frame, spec.centre_covariates.either())
    if header is None:
        return {}
    labels = frame.labels(header["centre"])
    rows = Counter(labels)
    repeated = np.array([rows[label] > 1 and label != "" for label in labels])
    frame.fault(repeated, header["centre"], "This centre has more than one row.")
    if absent := [name for name in names if name not in rows]:
        frame.faults.add(
            frame.loc,
            f"centres has no row for {len(absent):,} of the trial's centres: {absent[:20]}.",
            column=header["centre"],
        )
    return dict(zip(labels, values, strict=True))
