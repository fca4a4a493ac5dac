"""Improve as a search: how often it repairs planted faults, and how often it calls chance a gain.

python -m benchmarks.improve [--skills 40] [--trials 4000] [--seed 1]

The agent and the drafting model are scripted, so this measures the search and no real model.
"""

import argparse
from random import Random
from statistics import fmean

from approvals.vocabulary import Verdict
from benchmarks.real_model import run_jobs
from benchmarks.scratch import scratch_database
from skills.drafting import search as rules
from skills.evaluation.results import CaseRuns, Run
from skills.evaluation.verdicts import Repeat, conclude, next_round
from skills.vocabulary import Arm, Reason

PASS, FAIL = Run(), Run(Reason.MISSING_TEXT)
MAX_RUNS = 100
FAULTS, TASKS, STEPS_IN_A_TASK = 3, 12, 4
SLIPS, OVERLOOKS, SPOILS = 0.05, 0.2, 0.15


def flip_coins(random: Random, cases: int) -> tuple[bool, bool]:
    """One Improve where every run is a coin flip: whether a draft won, and whether it "Helps"."""

    def flip(count: int) -> list[Run]:
        return [random.choice([PASS, FAIL]) for _ in range(count)]

    sampled = min(cases, MAX_RUNS // rules.FIRST_RUNS_PART)
    first = {str(at): run for at, run in enumerate(flip(sampled))}
    runs_left, searched = MAX_RUNS - sampled, []
    if sum(not run.passed for run in first.values()) >= rules.MIN_FAILING:
        searched = rules.choose_cases(first, runs_left=runs_left)
        drafts = [rules.Draft("live")]
        drafts[0].record([first[key] for key in searched], [])
        while not rules.find_ending(drafts, cases=len(searched), runs_left=runs_left, cost_left=1):
            drafts.append(rules.Draft("draft"))
            drafts[-1].record(flip(len(searched)), [])
            runs_left -= len(searched)
        if rules.find_winner(drafts) is None:
            return False, False

    arms = {
        arm: {at: CaseRuns(was_searched=str(at) in searched) for at in range(cases)}
        for arm in (Arm.SUBJECT, Arm.LIVE)
    }
    repeats = [Repeat(arm, at, 1) for arm in arms for at in range(cases)]
    while repeats:
        for arm, at, count in repeats:
            arms[arm][at] = arms[arm][at].plus(flip(count))
        repeats = next_round(arms)
    return bool(searched), conclude(arms, threshold=1.0).verdict == Verdict.HELPS


def coin_flip_rates(cases: int, trials: int, seed: int) -> tuple[float, float]:
    random = Random(seed)
    won, helped = zip(*(flip_coins(random, cases) for _ in range(trials)), strict=True)
    return fmean(won), fmean(helped)


def repair(seed: int, *, search: bool) -> tuple[int, bool, int]:
    """One Improve through the real jobs: the faults left, whether it is filed, the agent's runs."""
    from django.test import override_settings

    from kilearn_core.auth.actors import OPERATOR
    from skills.models import Action
    from skills.proposals import Change, submit
    from skills.services import evaluate_skill
    from tests.support.agent import LoopbackAgent
    from tests.support.model import LoopbackModel
    from tests.support.runbook import RIGHT, Drafter, Operator, runbook, tasks
    from tests.support.skills import make_skill

    random, steps = Random(seed), list(RIGHT)
    faults = random.sample(steps, FAULTS)
    chosen = (sorted(random.sample(steps, STEPS_IN_A_TASK), key=steps.index) for _ in range(TASKS))
    name = f"{'search' if search else 'once'}-{seed}"
    skill = make_skill(name, runbook(*faults), tests=tasks(*chosen))
    with LoopbackAgent() as agent, LoopbackModel() as model:
        agent.respond, model.reply = Operator(SLIPS, seed), Drafter(OVERLOOKS, SPOILS, seed)
        with override_settings(
            KILEARN_AGENT_URL=agent.url,
            KILEARN_IMPROVE_MAX_RUNS=MAX_RUNS if search else 1,
            **model.env,
        ):
            if not search:  # So that the single draft, too, has failed runs to read.
                evaluate_skill(actor=OPERATOR, skill=skill)
                run_jobs()
            proposal = submit(Change(action=Action.IMPROVE, actor=OPERATOR, skill=skill))
            run_jobs()
    proposal.refresh_from_db()
    text = (proposal.candidate if proposal.is_open else skill.live).text
    left = set(runbook().splitlines()) - set(text.splitlines())
    return len(left), proposal.is_open, len(agent.requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=int, default=40)
    parser.add_argument("--trials", type=int, default=4_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    print("| cases | a draft beats live in the search | called a gain |\n|---|---|---|")
    for cases in (6, 12, 30) if options.trials else ():
        won, helped = coin_flip_rates(cases, options.trials, options.seed)
        print(f"| {cases} | {won:.1%} | {helped:.1%} |", flush=True)

    print("\n| | fully repaired | faults left | filed | runs |\n|---|---|---|---|---|")
    with scratch_database():
        seeds = range(options.seed, options.seed + options.skills)
        for label, search in (("One draft", False), ("Search", True)) if seeds else ():
            left, filed, runs = zip(*(repair(seed, search=search) for seed in seeds), strict=True)
            row = [f"{left.count(0)} of {len(left)}", f"{fmean(left):.2f}", sum(filed)]
            print(f"| {label} | {' | '.join(map(str, row))} | {fmean(runs):.0f} |", flush=True)


if __name__ == "__main__":
    main()
