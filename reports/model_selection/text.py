"""A selection, in words."""

from dataclasses import replace

from reports.grids import Grid, grid_of
from reports.kinds import Answer, Methods
from reports.meta_analysis.methods import equations, options
from reports.model_selection.figures import MARGIN, ranked
from reports.stored import Stored
from reports.wording import counted, described, listed

_COLUMNS = ("label", "resdev", "pd", "dic", "dic_above_best", "tau")


def answer(stored: Stored) -> Answer:
    models = ranked(stored)
    sentences = [
        f"Of {counted(len(models), 'model')}, “{models[0]['label']}” has the lowest DIC, "
        f"{models[0]['dic']:,.1f}."
    ]
    if close := [row for row in models[1:] if row["dic_above_best"] <= MARGIN]:
        sentences.append(
            f"Within {MARGIN} of it, and so not told apart by the DIC: "
            f"{listed(f'“{row["label"]}”' for row in close)}."
        )
    keys = stored.rows("single_candidates", key=True, type="covariate")
    names = [row["candidate"] for row in keys]
    sentences.append(
        f"Key covariates: {listed(names, 20) or 'none'}."
        if _explored(stored)
        else "No candidate was fitted, so none is ruled out."
    )
    tested = [row for row in stored.rows("single_candidates") if row["beyond_chance"] is not None]
    if tested:
        clear = listed([row["candidate"] for row in tested if row["beyond_chance"]], 20)
        sentences.append(f"Candidates beyond what chance would give: {clear or 'none'}.")
    best = [row for row in models if row["best"]]
    grid = grid_of("The best models", best, (*_COLUMNS, "job"))
    usage = ' To feed a decision with one, give {"job": "its job"} as the source.'
    return Answer(sentences, [replace(grid, note=grid.note + usage)])


def _explored(stored: Stored) -> bool:
    return any(row["step"] > 1 for row in stored.rows("models"))


def leagues(stored: Stored) -> list[Grid]:
    return [grid_of("Every model, from the lowest DIC up", ranked(stored), _COLUMNS)]


def methods(stored: Stored) -> Methods:
    spec, candidates = stored.spec, stored.spec["candidates"]
    later = (
        ", then each candidate alone, then combinations of any key covariates. A covariate is key "
        f"if its fixed-effect DIC is at most {MARGIN} above that of random effects without "
        "covariates. Below is the fullest model that could be tried"
        if _explored(stored)
        else ". It went no further. Below is the model"
    )
    text = (
        f"Meta-analyses with a {spec['likelihood']} likelihood and the {spec['link']} link were "
        f"compared by DIC, after Welton et al. (2015): first fixed against random effects{later}, "
        "for arm k of study j; fixed effects have τ = 0. Each fit is a job of its own, whose "
        "report has its league table, its diagnostics and how its covariates were read."
    )
    if always := [each["column"] for each in spec["covariates"]]:
        text += f" Every model adjusts for {listed(always, 100)}."
    rows = [[each["column"], described(each)] for each in candidates["covariates"]]
    rows += [
        [f"Grouping {name}", described(it) or "No groups"]
        for name, it in candidates["groupings"].items()
    ]
    fullest = spec | {
        "effects": "random",
        "covariates": spec["covariates"] + candidates["covariates"] * _explored(stored),
    }
    grid = Grid("Candidates", ["Name", "Definition"], rows, labels=(0, 1))
    return Methods([text, *options(spec | {"covariates": []})], equations(fullest), [grid])
