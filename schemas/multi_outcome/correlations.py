"""The correlations between instruments, matched by name."""

from collections.abc import Sequence

import numpy as np

from schemas.faults import shown
from schemas.frame import Frame
from schemas.reading.labels import header_key
from schemas.results import Floats

LEAST_EIGENVALUE = 1e-6
_ROUNDING = 1e-9


def scaled(correlations: Floats, factor: float) -> Floats:
    return np.where(np.eye(len(correlations), dtype=bool), 1.0, factor * correlations)


def why_not_definite(correlations: Floats, outcomes: Sequence[str]) -> str | None:
    values, vectors = np.linalg.eigh(correlations)
    if values[0] >= LEAST_EIGENVALUE:
        return None
    # The fewest of the instruments most involved that are already impossible together.
    order = np.argsort(-np.abs(vectors[:, 0]))
    for count in range(2, len(order) + 1):
        chosen = np.sort(order[:count])
        if np.linalg.eigvalsh(correlations[np.ix_(chosen, chosen)])[0] < LEAST_EIGENVALUE:
            break
    return (
        f"not positive definite (its smallest eigenvalue is {values[0]:.3g}): no patients can "
        f"have these correlations among {', '.join(repr(outcomes[each]) for each in chosen)}."
    )


def read_correlations(frame: Frame, outcomes: Sequence[str]) -> Floats | None:
    """In the order of `outcomes`; None after a fault. Other instruments are ignored."""
    faults, earlier_faults = frame.faults, len(frame.faults.found)
    headers = [frame.find(outcome) for outcome in outcomes]
    for outcome, header in zip(outcomes, headers, strict=True):
        if header is None:
            has = f"Its columns are {shown(frame.headers)}."
            faults.add(frame.loc, f"The correlation matrix lacks {shown(outcome)}. {has}")
    if len(faults.found) > earlier_faults:
        return None
    found = list(filter(None, headers))
    cells = np.column_stack([frame.numbers(header, optional=True) for header in found])
    rows = _rows(frame, outcomes, found, cells)
    if len(faults.found) > earlier_faults:
        return None

    matrix = cells[rows]

    def fault(marked: np.ndarray, problem: str) -> None:
        for a, b in np.argwhere(marked).tolist():
            pair = f"{shown(outcomes[a])} with {shown(outcomes[b])}"
            message = problem.format(pair=pair, here=matrix[a, b], mirror=matrix[b, a])
            faults.add(frame.loc, message, row=int(frame.lines[rows[a]]), column=found[b])

    diagonal = np.eye(len(matrix), dtype=bool)
    fault(diagonal & (np.abs(matrix - 1) > _ROUNDING), "The correlation of {pair} must be 1.")
    fault(
        ~diagonal & (np.abs(matrix) > 1),
        "The correlation of {pair} is {here:g}, but must lie between -1 and 1.",
    )
    fault(
        np.triu(np.abs(matrix - matrix.T) > _ROUNDING),
        "The correlation matrix is not symmetric: {pair} is {here} here, and {mirror} the other "
        "way round.",
    )
    fault(np.triu(np.isnan(matrix) & np.isnan(matrix.T), 1), "The correlation of {pair} is empty.")
    if len(faults.found) > earlier_faults:
        return None
    matrix = scaled(np.fmax(matrix, matrix.T), 1)
    if problem := why_not_definite(matrix, outcomes):
        faults.add(frame.loc, f"The correlation matrix is {problem}")
        return None
    return matrix


def _rows(frame: Frame, outcomes: Sequence[str], headers: list[str], cells: Floats) -> list[int]:
    """Each outcome's row: by its name or, in a square table without names, by its 1."""
    label = None if "outcome" in map(header_key, outcomes) else frame.find("outcome")
    if label is None and len(frame.headers) != len(frame):
        label = next((header for header in frame.headers if header not in headers), None)
    if label is None:
        matches = [np.flatnonzero(np.abs(column - 1) <= _ROUNDING) for column in cells.T]
        hint = "Name each row's instrument in a column 'outcome'."
    else:
        keys = np.array([header_key(name) for name in frame.labels(label)])
        matches = [np.flatnonzero(keys == header_key(outcome)) for outcome in outcomes]
        hint = f"The column {shown(label)} names each row's instrument."
    for outcome, rows in zip(outcomes, matches, strict=True):
        if len(rows) != 1:
            problem = "has several rows" if len(rows) else "lacks a row"
            frame.faults.add(
                frame.loc, f"The correlation matrix {problem} for {shown(outcome)}. {hint}"
            )
    return [int(rows[0]) for rows in matches if len(rows)]
