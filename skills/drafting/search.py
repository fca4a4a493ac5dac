"""The rules of a search for a better skill: its cases, its next step and its winner. Pure.

A search climbs: each draft revises the best text so far, and is kept only if it does better.
Its scores pick a winner and prove nothing, since the best of several noisy scores is partly luck.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from skills.evaluation.results import Run
from skills.vocabulary import DraftState, SearchEnding

MIN_CASES = 6
# One to learn from, and one to prove the gain on.
MIN_FAILING = 2
MAX_DRAFTS = 6
# The live version's first runs may take one part in this many of the budget.
FIRST_RUNS_PART = 4


@dataclass
class Draft:
    """One text of a search. The first is the live version's."""

    text: str
    why: str = ""
    parent: int = 0
    state: str = DraftState.WAITING
    passed: int = 0
    # Of the checks, so that a draft that gets further into a failing task counts as progress.
    share_met: float = 0.0
    # What the model is shown of each failed run.
    failures: list[dict[str, Any]] = field(default_factory=list)

    @property
    def score(self) -> tuple[int, float]:
        return self.passed, self.share_met

    def record(self, runs: Sequence[Run], failures: list[dict[str, Any]]) -> None:
        self.state, self.failures = DraftState.RUN, failures
        self.passed = sum(run.passed for run in runs)
        self.share_met = fmean(map(_share_met, runs)) if runs else 0.0


def _share_met(run: Run) -> float:
    checks = [grade.passed for grade in run.grades if grade.scored]
    return fmean(checks) if checks else run.passed


def choose_cases(live_runs: Mapping[str, Run], *, runs_left: int) -> list[str]:
    """The keys of the cases to search on: every other failing one, then every other passing one.

    Cases that fail alike are neighbours, so each fault is likely to be on both sides.
    """
    fair = [key for key, run in live_runs.items() if run.had_fair_try]
    failing = [key for key in fair if not live_runs[key].passed]
    failing.sort(key=lambda key: (live_runs[key].detail, live_runs[key].answer, key))
    passing = sorted(set(fair) - set(failing))
    return [*failing, *passing][::2][: runs_left // MAX_DRAFTS]


def best_to_revise(drafts: Sequence[Draft]) -> int:
    """A draft that ties counts if it fails in a new way: it may have uncovered the next fault."""
    best = 0
    for at, draft in enumerate(drafts):
        before = drafts[best]
        is_further = draft.score == before.score and draft.failures != before.failures
        if draft.state == DraftState.RUN and (draft.score > before.score or is_further):
            best = at
    return best


def find_winner(drafts: Sequence[Draft]) -> int | None:
    """The earliest of those that pass the most cases, which has had the fewest changes."""
    best = max(range(len(drafts)), key=lambda at: drafts[at].passed, default=0)
    return best or None


def lineage(drafts: Sequence[Draft], at: int) -> list[int]:
    """The drafts whose changes make up this one, oldest first."""
    return [*lineage(drafts, drafts[at].parent), at] if at else []


def find_ending(
    drafts: Sequence[Draft], *, cases: int, runs_left: int, cost_left: float
) -> SearchEnding | None:
    """Why no further draft is written or run, if so. No round starts that would pass the budget."""
    if any(draft.passed == cases for draft in drafts):
        return SearchEnding.SOLVED
    if cost_left <= 0:
        return SearchEnding.OUT_OF_MONEY
    if runs_left < cases:
        return SearchEnding.OUT_OF_RUNS
    is_last_done = len(drafts) > MAX_DRAFTS and drafts[-1].state != DraftState.WAITING
    return SearchEnding.OUT_OF_DRAFTS if is_last_done else None
