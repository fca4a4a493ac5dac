"""Which cases a version is held to, and which of them cannot be run."""

from dataclasses import dataclass, field
from hashlib import sha256

from skills.content.cases import Case
from skills.content.evals import why_unusable, with_baselines
from skills.models import Version
from skills.vocabulary import RunnerKind

NO_CALLS = "it checks tool calls, and the agent's reply has no “calls”."
_ALWAYS_IN_KEY = {"input", "expected_contains", "min_confidence", "expected_mode", "expectations"}


@dataclass
class Suite:
    cases: list[Case] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def suite_of(
    *versions: Version, runner: RunnerKind | None = None, reports_calls: bool = True
) -> Suite:
    """Every distinct case of these versions. An edited case counts in both of its forms."""
    merged = Suite()
    names: set[str] = set()
    for version in versions:
        inherited = set(map(case_key, merged.cases))
        cases = [with_baselines(case, version.files) for case in version.cases]
        # A skill may come with cases for an agent that this server does not have.
        for place, case in version.evals.found:
            if reason := why_unsupported(case, runner):
                merged.left_out.append(f"{place}: {reason}")
            elif case.needs_calls and not reports_calls:
                merged.left_out.append(f"{place}: {NO_CALLS}")
            else:
                cases.append(case)
        for case in cases:
            if reason := why_unusable(case):
                merged.left_out.append(f"{case.name}: {reason}")
            elif case_key(case) not in inherited:
                is_taken = case.name in names
                name = f"{case.name[:190]} ({len(merged.cases) + 1})" if is_taken else case.name
                merged.cases.append(case.model_copy(update={"name": name}))
                names.add(name)
        merged.left_out += map(str, version.evals.left_out)
    return Suite(merged.cases, list(dict.fromkeys(merged.left_out)))


def why_unsupported(case: Case, runner: RunnerKind | None) -> str:
    """What this kind of runner lacks for the case, or nothing."""
    if runner in (RunnerKind.URL, RunnerKind.MODEL) and case.needs_workspace:
        return "it needs a workspace. Set KILEARN_AGENT or KILEARN_AGENT_COMMAND."
    if runner == RunnerKind.MODEL and case.needs_calls:
        return "it checks tool calls, and a bare model makes none. Set KILEARN_AGENT."
    return ""


def case_key(case: Case) -> str:
    """Identifies a case by what it asks and expects, whatever it is called."""
    # Keys are stored, so a field that a case does not use must leave its key as it was.
    used = case.to_json().keys() - {"name"}
    return sha256(case.model_dump_json(include=used | _ALWAYS_IN_KEY).encode()).hexdigest()[:16]
