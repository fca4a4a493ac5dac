"""The demo's month. The clock is set back, so that the real services record it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import time_machine
from django.utils import timezone

from approvals.models import ApprovalRequest
from approvals.services import approve_request
from kilearn_core.auth.actors import OPERATOR, Actor, KeyActor, Role
from kilearn_core.auth.keys import create_key
from kilearn_core.auth.people import create_user
from kilearn_core.auth.projects import ensure_project
from kilearn_core.db.bulk import bulk_writes
from kilearn_core.jobs import run_job
from kilearn_core.models import Job, KeyRole, User
from kilearn_site.demo.coding import WRONG_CONFIG, WRONG_PYTHON, WRONG_SCRIPT, SimulatedCoder
from kilearn_site.demo.content import create_memory_and_transcript, create_skills, propose_change
from kilearn_site.demo.fleet import (
    EXPIRED_TOKEN,
    LOST_FOCUS,
    OUTAGE,
    PROJECTS,
    RENAMED_BUTTON,
    Fault,
    Fleet,
)
from learning.memory.lessons.review import review_lessons
from learning.memory.lessons.search import search_lessons
from learning.memory.models import Lesson, Status
from learning.models import Pattern
from learning.patterns.decisions import resolve_pattern
from skills.automation.jobs import propose_repairs
from skills.models import Action, Evidence, EvidenceKind, Skill
from skills.services import evaluate_skill, review_canaries

# A quiet month comes first, so that the pages have a previous period to compare with.
DAYS, QUIET_DAYS = 60, 30
SHIFT = timedelta(hours=12)


class Month:
    """Moves the clock towards the present, with the agents and the jobs at work on the way."""

    def __init__(self, clock: time_machine.Traveller) -> None:
        self.clock, self.position = clock, timezone.now()
        self.present = self.position + timedelta(days=DAYS)
        self.quiet_until = self.position + timedelta(days=QUIET_DAYS)
        self.agents = {agent: _create_agent(agent, project) for agent, project in PROJECTS.items()}
        self.fleet = Fleet({agent: actor.project_id for agent, actor in self.agents.items()})
        self.coder = SimulatedCoder(self.agents["/code"].project_id)

    def run_until(self, *, days_ago: float) -> None:
        goal = self.present - timedelta(days=days_ago)
        while self.position < goal:
            while job := Job.objects.due().free().order_by("due_at", "pk").first():
                run_job(job.pk, reraise=True)
            shift_end = max(self.position + SHIFT, self.quiet_until)
            start, self.position = self.position, min(shift_end, goal)
            self.clock.move_to(self.position)
            self.fleet.work(start, self.position)
            self.coder.work(start, self.position)
            review_canaries()

    def inject(self, fault: Fault, *, days_ago: tuple[float, float]) -> None:
        self.run_until(days_ago=days_ago[0])
        self.fleet.faults.append(fault)
        self.run_until(days_ago=days_ago[1])
        self.fleet.faults.remove(fault)

    def pattern_of(self, fault: Fault) -> Pattern:
        return Pattern.objects.get(events__event_id=self.fleet.first_event_ids[fault])


@contextmanager
def set_clock_back() -> Iterator[Month]:
    with time_machine.travel(timezone.now() - timedelta(days=DAYS)) as clock:
        yield Month(clock)


def _create_agent(agent: str, project_name: str) -> KeyActor:
    project = ensure_project(actor=OPERATOR, name=project_name)
    name = f"{agent.lstrip('/')}-agent"
    key, _secret = create_key(actor=OPERATOR, project=project, role=KeyRole.AGENT, name=name)
    return KeyActor(key.role, key.name, key_id=key.pk, project_id=project.pk)


def fill_demo(password: str | None = None) -> User:
    """Fill an empty database, and return the person who reviewed it all."""
    with bulk_writes(), set_clock_back() as month:
        fleet, agents = month.fleet, month.agents
        visitor = create_user(actor=OPERATOR, username="demo", role=Role.ADMIN, password=password)
        reviewer = visitor.actor
        create_user(
            actor=reviewer,
            username="back-office-reviewer",
            role="",
            password=None,
            project_roles={agents["/desktop"].project_id: "reviewer"},
        )
        create_skills(reviewer)
        for name in ("checkout", "cut-release", "export-report", "refund-order", "run-migrations"):
            evaluate_skill(actor=reviewer, skill=Skill.objects.get(name=name))

        # A token expires. Someone renews it, and resolves the pattern.
        month.inject(EXPIRED_TOKEN, days_ago=(24, 22))
        resolve_pattern(actor=reviewer, pattern=month.pattern_of(EXPIRED_TOKEN))

        # A coding agent repeats its mistakes. Three lessons are approved, and two of them work.
        search_lessons(month.coder.project_id)
        lessons = map(month.coder.lesson_on, (WRONG_SCRIPT, WRONG_PYTHON, WRONG_CONFIG))
        _review(lessons, reviewer, Status.APPROVED)

        # Invoices keep failing, and one fix keeps working. kilearn proposes it by itself.
        month.run_until(days_ago=17)
        propose_repairs.enqueue()
        month.run_until(days_ago=16.5)
        _approve(
            ApprovalRequest.objects.get(subject="send-invoice"), reviewer, "It matches the logs."
        )
        # The skill now holds that fix, so the lesson on the same failure is not needed.
        search_lessons(agents["/desktop"].project_id)
        _review(Lesson.objects.filter(text__contains=LOST_FOCUS.fix), reviewer, Status.REJECTED)

        month.inject(OUTAGE, days_ago=(15.6, 15.1))
        for pattern in Pattern.objects.filter(title=month.pattern_of(OUTAGE).title):
            resolve_pattern(actor=reviewer, pattern=pattern)  # Each project has its own.

        # A shortcut passes its tests and fails in use. Its canary is stopped.
        month.run_until(days_ago=11)
        shortcut = propose_change("export-report", Action.UPDATE, agents["/desktop"])
        month.run_until(days_ago=10.5)
        _approve(shortcut, reviewer, "The tests do not cover timing.", canary_share=20)

        month.run_until(days_ago=3)
        fleet.faults.append(RENAMED_BUTTON)
        create_memory_and_transcript(agents)
        month.run_until(days_ago=1.5)
        month.coder.sends_transcripts = True
        fleet.faults.append(EXPIRED_TOKEN)

        # Four requests wait: one helps, two regress, and one hides an instruction.
        month.run_until(days_ago=0.3)
        pattern = month.pattern_of(RENAMED_BUTTON)
        evidence = Evidence(
            kind=EvidenceKind.PATTERN,
            reference=str(pattern.pk),
            url=pattern.get_absolute_url(),
            excerpt=str(pattern),
        )
        propose_change("checkout", Action.IMPROVE, agents["/web"], evidence)
        month.run_until(days_ago=0.15)
        propose_change("run-migrations", Action.UPDATE, agents["/code"])
        month.run_until(days_ago=0.1)
        propose_change("cut-release", Action.UPDATE, agents["/code"])
        month.run_until(days_ago=0.05)
        propose_change("refund-order", Action.UPDATE, agents["/web"])
        month.run_until(days_ago=0.001)
        for project_id in {agent.project_id for agent in agents.values()}:
            search_lessons(project_id)
        # Flaky steps recur too, but they are not mistakes that a lesson could prevent.
        _review(Lesson.objects.filter(has_remedy=False), reviewer, Status.REJECTED)
    return visitor


def _review(lessons: Iterable[Lesson], reviewer: Actor, status: Status) -> None:
    revisions = {lesson: lesson.revision for lesson in lessons}
    review_lessons(actor=reviewer, revisions=revisions, status=status)


def _approve(request: ApprovalRequest, reviewer: Actor, comment: str, **choices: int) -> None:
    request.refresh_from_db()
    approve_request(request=request, actor=reviewer, comment=comment, choices=choices)
