"""The first three steps of the strategy in Welton et al. (2015). The fourth is the report."""

from dataclasses import dataclass, field, replace
from itertools import combinations

from models.model_selection.chance import beyond_chance
from models.model_selection.fits import MARGIN, Fits
from schemas.model_selection.check import PLAIN, Selection
from schemas.model_selection.family import Model
from schemas.model_selection.spec import Candidates

FIXED = Model("fixed")


@dataclass
class Search:
    fits: Fits
    heterogeneous: bool = False
    explored: bool = False
    key: list[Model] = field(default_factory=list)
    """The fixed-effect models of the key covariates, and of any key grouping."""
    untried: int = 0
    """Those that the limit on models left out."""
    compared: list[tuple[Model, Model]] = field(default_factory=list)
    """Each model whose mark rests on being within the margin of another, with that other."""

    def lowest(self, models: list[Model]) -> Model:
        return min(models, key=lambda model: self.fits[model].dic)

    def within_margin(self, models: list[Model], rival: Model | None = None) -> list[Model]:
        """Those at most the margin above the rival, which by default is the lowest of them."""
        fits, rival = self.fits, rival or self.lowest(models)
        fits.sharpen((model, rival) for model in models)
        self.compared += [(model, rival) for model in models]
        return [model for model in models if fits[model].dic <= fits[rival].dic + MARGIN]


def search(selection: Selection, candidates: Candidates, fits: Fits) -> Search:
    found = Search(fits)
    fits.add({FIXED: 1, PLAIN: 1})
    found.heterogeneous = not found.within_margin([FIXED], PLAIN)
    found.explored = found.heterogeneous or candidates.explore == "always"
    if found.explored:
        _singles(found, selection)
        _combinations(found, candidates.max_models)
        if not any(beyond_chance(selection.family, fits).values()):
            _partial_explanations(found, selection, candidates.max_models)
    return found


def _singles(found: Search, selection: Selection) -> None:
    fits = found.fits
    singles = fits.add(dict.fromkeys(selection.singles, 2))
    found.key = found.within_margin([model for model in singles if model.covariates], PLAIN)
    alike = found.within_margin([FIXED, *(model for model in singles if not model.covariates)])
    simplest = min(
        alike, key=lambda m: (selection.family.size(m.grouping), m != FIXED, fits[m].dic)
    )
    if simplest != FIXED:
        found.key.append(simplest)


def _combinations(found: Search, max_models: int) -> None:
    """All pairs of key covariates; then more, one at a time, for as long as the DIC falls."""
    fits = found.fits
    single = {name: fits[model].dic for model in found.key for name in model.covariates}
    groupings = [None, *(model.grouping for model in found.key if not model.covariates)]

    def affordable(models: list[Model], promised: int) -> dict[Model, int]:
        """One place is kept for the best combination's random-effects fit."""
        room = max(max_models - len(fits.done) - promised - 1, 0)
        found.untried += len(models[room:])
        return dict.fromkeys(models[:room], 3)

    pairs = sorted(combinations(single, 2), key=lambda pair: sum(map(single.__getitem__, pair)))
    first = [Model("fixed", grouping, (name,)) for grouping in groupings[1:] for name in single]
    first += [Model("fixed", grouping, pair) for pair in pairs for grouping in groupings]
    # The random-effects fits of step 2 decide nothing, so they run beside the first combinations.
    random = {replace(model, effects="random"): 2 for model in found.key}
    fits.add(random | affordable(first, len(random)))

    size = 2
    while True:
        fixed = [model for model in fits.done if model.effects == "fixed"]
        best = found.lowest(fixed)
        if len(best.covariates) < size:
            break
        size += 1
        others = sorted(single.keys() - set(best.covariates), key=lambda name: (single[name], name))
        larger = [tuple(n for n in single if n in (*best.covariates, other)) for other in others]
        fits.add(affordable([replace(best, covariates=each) for each in larger], 0))
    if fits[best].step == 3:
        fits.add({replace(best, effects="random"): 3})


def _partial_explanations(found: Search, selection: Selection, max_models: int) -> None:
    """A strong modifier is not key if it leaves some heterogeneity, so it has yet to be tested."""
    fits = found.fits
    singles = [model for model in selection.singles if model in fits.done]
    gainers = [model for model in singles if fits[model].dic < fits[FIXED].dic - MARGIN]
    gainers.sort(key=lambda model: fits[model].dic)
    untested = [replace(model, effects="random") for model in gainers if model not in found.key]
    room = max(max_models - len(fits.done), 0)
    found.untried += len(untested[room:])
    fits.add(dict.fromkeys(untested[:room], 2))
