"""A trial's answer in words, and its league table."""

from reports.economics import Units, net_benefit_league, thresholds
from reports.grids import MAX_ROWS, Grid
from reports.kinds import Answer
from reports.stored import Stored, distinct, grouped
from reports.trial_cea.places import local
from reports.trial_cea.scopes import OVERALL, Place, choices
from reports.wording import estimate, listed, part_shown, percent
from schemas.changes import best_strategies


def answer(stored: Stored) -> Answer:
    units, threshold, control = Units.of(stored), thresholds(stored).chosen, stored.spec["control"]
    every = [OVERALL, *sorted(local(stored), key=lambda place: place.scope != "subgroup")]
    shown, rows, sentences = every[:MAX_ROWS], [], []
    for place, choice in zip(shown, choices(stored, shown), strict=True):
        ceac = {row["strategy"]: row for row in choice.at([threshold])[0]}
        for arm in choice.strategies[1:]:
            cost, effect = (
                estimate(place.rows(stored, "increments", arm=arm, quantity=quantity)[0])
                for quantity in ("cost", "effect")
            )
            rows.append([place.label, arm, cost, effect, f"{ceac[arm]['probability']:.3f}"])
            if place == OVERALL:
                sentences.append(
                    f"Against {control}, {arm} changes {units.costs('cost')} by {cost} and "
                    f"{units.effects('effect')} by {effect}."
                )
        if place == OVERALL:
            best = [name for name, row in ceac.items() if row["optimal"]]
            sentences.insert(
                0,
                f"Overall, at {units.per_effect(threshold)}, {listed(best)} has the highest "
                "expected net benefit, and its probability of being cost-effective is "
                f"{percent(ceac[best[0]]['probability'])}.",
            )
    if differing := [place.label for place in _beaten_in(stored, every[1:], best[0], threshold)]:
        sentences.append(f"The optimal arm differs in {listed(differing)}.")
    header = ["Population", "Arm", units.costs("Cost"), units.effects("Effect")]
    grid = Grid(
        f"Differences from {control}",
        [*header, "Probability cost-effective"],
        rows,
        labels=(0, 1),
        note=f"Means and 95% credible intervals; probabilities at {units.per_effect(threshold)}."
        + part_shown(len(shown), len(every), "populations"),
    )
    return Answer(sentences, [grid])


def _beaten_in(stored: Stored, places: list[Place], arm: str, threshold: float) -> list[Place]:
    """A centre that never had the arm says nothing of it."""
    strategies = grouped(stored.rows("icer"), *Place._fields)
    return [
        place
        for place in places
        if arm in distinct(strategies[place], "strategy")
        and arm not in best_strategies(strategies[place], threshold)
    ]


def leagues(stored: Stored) -> list[Grid]:
    return net_benefit_league(stored, choices(stored)[0])
