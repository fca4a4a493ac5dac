"""A skill with planted faults, and a scripted agent and drafter that work on it.

The skill gives a setting for each step. A task takes some steps in order and stops at the first
wrong one, so one fault hides the next. The drafter corrects only what an error in its prompt names.
"""

import re
from collections import Counter
from random import Random

from tests.support.loopback import Response

RIGHT = {
    "branch": "trunk",
    "builder": "bazel",
    "registry": "harbor",
    "region": "osaka",
    "port": "8443",
    "probe": "/pulse",
}


def runbook(*faults):
    return "\n".join(f"{step}: {'stale' if step in faults else RIGHT[step]}" for step in RIGHT)


def tasks(*steps_of_each):
    return [
        {
            "name": f"task {n}",
            "input": f"Task {n}: {' '.join(steps)}",
            "expected_contains": ["done"],
        }
        for n, steps in enumerate(steps_of_each, 1)
    ]


def _settings(text):
    return dict(re.findall(rf"^({'|'.join(RIGHT)}): (\S+)$", text, re.MULTILINE))


class Operator:
    """The agent. It follows the skill, and slips in a share of its runs."""

    def __init__(self, slips=0.0, seed=0, cost=None):
        self.slips, self.seed, self.cost = slips, seed, cost
        self.runs = Counter()

    def __call__(self, body):
        text = body["skill"]["files"]["SKILL.md"] if body["skill"] else ""
        # Runs arrive in any order, so each draws from its own seed.
        self.runs[run := (body["input"], text)] += 1
        slipped = Random(repr((self.seed, run, self.runs[run]))).random() < self.slips
        known, steps = _settings(text), body["input"].split()[2:]
        errors = [f"Error: {s} must be {RIGHT[s]} here" for s in steps if known.get(s) != RIGHT[s]]
        answer = "I lost my place." if slipped else next(iter(errors), "done")
        return Response(200, {"answer": answer} | ({"cost": self.cost} if self.cost else {}))


class Drafter:
    """The model. It overlooks a share of the errors, and spoils a step in a share of its drafts."""

    def __init__(self, overlooks=0.0, spoils=0.0, seed=0):
        self.overlooks, self.spoils, self.random = overlooks, spoils, Random(seed)

    def __call__(self, prompt):
        briefing, _heading, skill = prompt.rpartition("The skill:\n")
        errors = dict(re.findall(r"Error: (\w+) must be (\S+) here", briefing))
        fixes = {s: value for s, value in errors.items() if self.random.random() >= self.overlooks}
        if self.random.random() < self.spoils:
            fixes[self.random.choice(list(RIGHT))] = "guessed"
        lines = [f"{step}: {value}" for step, value in (_settings(skill) | fixes).items()]
        return "\n".join([f"Why: Changed {', '.join(fixes) or 'nothing'}.", "", *lines])
