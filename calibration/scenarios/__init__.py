"""One module a job kind, each with `SCENARIOS: dict[str, Scenario]`."""

import pkgutil
from importlib import import_module

from calibration.ranks import Scenario


def all_scenarios() -> dict[str, Scenario]:
    return {
        f"{module.name}/{name}": scenario
        for module in pkgutil.iter_modules(__path__)
        for name, scenario in import_module(f"{__name__}.{module.name}").SCENARIOS.items()
    }
