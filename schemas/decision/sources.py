"""Checking a decision's sources, and turning those that it uses into the jobs that it needs."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from schemas.appraisal.spec import AppraisalSpec
from schemas.base import Checked, FindJob, Spec
from schemas.decision.findings import Findings
from schemas.faults import InvalidSpec, Loc, shown

MAX_NESTING = 3
MAX_JOBS = 100

_SET_DEFAULTS = {"data", "columns", "likelihood", "link", "measure"}
_SET_DEFAULTS |= {"cost_distribution", "effect_distribution"}
_nesting = ContextVar("nesting", default=0)
_BY_ENTRY = {
    ("sampling",),
    ("columns",),
    ("priors",),
    ("priors", "treatments"),
    ("priors", "parameters"),
    ("priors", "mappings"),
}


@dataclass(frozen=True, eq=False)
class Source:
    checked: Checked[Any, Any]
    job: str | None = None
    """The id by which the spec named it."""

    @property
    def reference(self) -> str | None:
        return getattr(self.checked.spec, "reference", None)

    @property
    def comparators(self) -> set[str]:
        """What its differences are against, by a group's name or its members'."""
        spec = self.checked.spec
        name = self.reference or getattr(spec, "control", None)
        return {name, *getattr(spec, "groups", {}).get(name, ())} if name else set()

    def resolved(self) -> Any:
        return self.checked.spec if self.job is None else {"job": self.job}


class Supply:
    """The jobs that feed one decision. A job that several variations use is run once."""

    def __init__(self, draws: int, find_job: FindJob, findings: Findings) -> None:
        self.needs: dict[str, Spec | str] = {}
        self.names_jobs: set[str] = set()
        self._draws = draws
        self._find_job = find_job
        self._findings = findings
        self._keys: dict[Source, str] = {}
        self._stored: dict[str, Source | None] = {}

    def read(
        self, posted: Any, loc: Loc, varies: Any = None, base: Source | None = None
    ) -> Source | None:
        """None after a fault. This may vary a source: `varies` as posted, and `base` as read."""
        if isinstance(posted, Spec):
            return self.check(posted, loc)
        if "kind" not in posted and "job" in posted:
            return self._read_job(posted, loc)
        if "kind" not in posted and varies is not None:
            if isinstance(varies, dict) and "kind" not in varies:
                varies = self._find_job(str(varies.get("job")))
                if fields := sorted(posted.keys() & _SET_DEFAULTS):
                    self._findings.fault(
                        loc,
                        "A stored job keeps the priors that its own data set, so a change of "
                        f"{fields} would be fitted under the wrong ones. Give the whole spec here.",
                    )
                    return None
            if isinstance(varies, Spec):
                varies = varies.model_dump(mode="json", exclude_defaults=True)
            varies = varies or {}
            # By default it follows the data, so fewer studies could change what effects mean.
            if reference := base and base.reference:
                members = (varies.get("groups") or {}).get(reference)
                if members and reference not in (posted.get("groups", [reference]) or ()):
                    reference = members[0]  # Its group is split.
                varies = {**varies, "reference": reference}
            if posted.get("effects") == "fixed" and isinstance(varies.get("priors"), dict):
                varies = {**varies, "priors": {**varies["priors"], "tau": None}}
            posted = _merged(varies, posted)
        return self.check(posted, loc)

    def check(self, spec: Any, loc: Loc, job: str | None = None) -> Source | None:
        from schemas.kinds import check_spec  # It imports every kind, and so this module.

        if _nesting.get() >= MAX_NESTING:
            self._findings.fault(loc, f"Sources may be nested {MAX_NESTING} deep at most.")
            return None
        token = _nesting.set(_nesting.get() + 1)
        try:
            if isinstance(spec, Spec):
                checked = spec.check(self._find_job)
            else:
                checked = check_spec(spec, self._find_job)
        except InvalidSpec as error:
            self._findings.faults.adopt(loc, error)
            return None
        finally:
            _nesting.reset(token)
        self.names_jobs |= checked.names_jobs
        return Source(checked, job)

    def _read_job(self, posted: dict[str, Any], loc: Loc) -> Source | None:
        for field in posted.keys() - {"job"}:
            self._findings.fault((*loc, field), 'A source that names a "job" has no other field.')
        job = posted["job"]
        if isinstance(job, str) and job in self._stored:
            return self._stored[job]
        spec = self._find_job(job) if isinstance(job, str) else None
        if spec is None:
            self._findings.fault((*loc, "job"), f"There is no job {shown(job)}.")
            return None
        self.names_jobs.add(job)
        self._stored[job] = self.check(spec, loc, job)
        return self._stored[job]

    def need(self, source: Source, name: str, loc: Loc) -> str:
        """The key of a job that has this source's posterior, and draws enough for the decision."""
        if source not in self._keys:
            enough = self._with_enough_draws(source, loc)
            need = source.job if source.job and enough is source.checked.spec else enough
            key = next((key for key, other in self.needs.items() if other == need), None)
            if key is None:
                key = name
                while key in self.needs:
                    key = f"{name} ({len(self.needs) + 1})" if key == name else key + "'"
                self.needs[key] = need
                if len(self.needs) == MAX_JOBS + 1:
                    self._findings.fault(loc, f"A decision may need {MAX_JOBS} other jobs at most.")
            self._keys[source] = key
        return self._keys[source]

    def _with_enough_draws(self, source: Source, loc: Loc) -> Spec:
        spec: Spec = source.checked.spec
        if not isinstance(spec, AppraisalSpec):
            if spec.sampling.min_draws >= self._draws:
                return spec
            sampling = spec.sampling.model_copy(update={"min_draws": self._draws})
            return self._raised(spec, {"sampling": sampling}, loc)
        held = source.checked.read.get("draws", self._draws)
        if held >= self._draws:
            return spec
        if spec.psa is None:
            return self._raised(spec, {"draws": self._draws}, loc)
        self._findings.fault(loc, too_few_draws(held, self._draws))
        return spec

    def _raised(self, spec: Spec, update: dict[str, Any], loc: Loc) -> Spec:
        """More draws may take a job past one of its own limits."""
        raised = spec.model_copy(update=update)
        self.check(raised, loc)
        return raised


def _merged(base: dict[str, Any], changes: dict[str, Any], path: Loc = ()) -> dict[str, Any]:
    """Within `_BY_ENTRY`, an entry that is not given stays, and a null one goes."""
    merged = {**base, **changes}
    for name, change in changes.items():
        if (*path, name) in _BY_ENTRY and isinstance(change, dict):
            earlier = base.get(name)
            entries = _merged(earlier if isinstance(earlier, dict) else {}, change, (*path, name))
            merged[name] = {key: entry for key, entry in entries.items() if entry is not None}
    return merged


def too_few_draws(held: int, wanted: int) -> str:
    return (
        f"The source has {held:,} draws and the decision uses {wanted:,}. Draws are never "
        f'recycled: set "draws" to {held:,} or fewer.'
    )
