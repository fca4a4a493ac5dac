"""The demo's three agents: what they do all day, and how it goes wrong."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from random import Random
from typing import Any

from learning.events.ingest import record_events
from skills.canary_rules import gets_candidate
from skills.models import Skill, Version


@dataclass(frozen=True)
class Routine:
    agent: str
    intent_class: str
    signature_key: str
    per_day: int
    skill: str = ""
    locator: str = ""


@dataclass(frozen=True)
class Fault:
    """A failure that occurs in `chance` of the tasks of the given intent classes, or of all."""

    message: str
    chance: float
    intent_classes: tuple[str, ...] = ()
    severity: str = "MED"
    fix: str = ""  # What works at the agent's second attempt.
    fix_locator: str = ""
    # Words in a skill that prevent the fault, or that cause it.
    prevented_by: str = ""
    caused_by: str = ""


PROJECTS = {"/web": "storefront", "/code": "storefront", "/desktop": "back-office"}

ROUTINES = (
    Routine("/web", "place_order", "sig:shop/checkout", 22, "checkout", "#place-order"),
    Routine("/web", "refund_order", "sig:shop/refund", 8, "refund-order", "#refund"),
    Routine("/web", "search_catalogue", "sig:shop/search", 60, locator="input[name=q]"),
    Routine("/desktop", "send_invoice", "sig:ledger/invoice", 24, "send-invoice", "SendButton"),
    Routine("/desktop", "export_report", "sig:ledger/report", 26, "export-report", "ExportButton"),
    Routine("/code", "migrate", "sig:shell/migrate", 6, "run-migrations"),
    Routine("/code", "run_tests", "sig:shell/pytest", 50),
    Routine("/code", "release", "sig:shell/release", 2, "cut-release"),
)

LOST_FOCUS = Fault(
    "SetForegroundWindow failed: window 'Invoice {number}' is not in the foreground",
    0.35,
    ("send_invoice",),
    fix="focus the window, then press Send again",
    prevented_by="focus the window",
)
EVERYDAY_FAULTS = (
    LOST_FOCUS,
    Fault(
        "Clicked Export, but no save dialog appeared: the click had no effect",
        0.65,
        ("export_report",),
        caused_by="exporting at once",
    ),
    Fault("Page.goto: Timeout 30000ms exceeded.", 0.04, ("search_catalogue", "place_order")),
    Fault("Timed out after 20 s waiting for the report to finish", 0.04, ("export_report",)),
    Fault("Clicked Refund, but the order's status did not change", 0.06, ("refund_order",)),
    Fault(
        "FAILED tests/test_basket.py - AssertionError: assert {number} == 0", 0.07, ("run_tests",)
    ),
    Fault(
        "psycopg.errors.QueryCanceled: canceling statement expected to lock timeout",
        0.05,
        ("migrate",),
    ),
    Fault("Something went wrong", 0.01, ("search_catalogue", "migrate"), severity="LOW"),
)
OUTAGE = Fault("connect ECONNREFUSED 10.0.4.17:443", 0.9, severity="HIGH")
EXPIRED_TOKEN = Fault(
    "Authentication failed: the token for the package registry has expired",
    0.3,
    ("run_tests",),
    fix="renew the registry token",
)
RENAMED_BUTTON = Fault(
    'Locator.click: Timeout 5000ms exceeded.\nCall log:\n  - waiting for locator("#place-order")',
    1.0,
    ("place_order",),
    severity="HIGH",
    fix="find the button by its role and the name Pay now",
    fix_locator='role=button[name="Pay now"]',
    prevented_by="Pay now",
)


SEED = 7
Report = dict[str, Any]


class Fleet:
    def __init__(self, project_ids: Mapping[str, int]) -> None:
        self.project_ids = project_ids
        self.faults = list(EVERYDAY_FAULTS)
        self.first_event_ids: dict[Fault, str] = {}  # To find each fault's pattern.
        self._random = Random(SEED)
        self._task_numbers = count(1)

    def work(self, start: datetime, end: datetime) -> None:
        stored = Skill.objects.select_related("live__folder", "canary__folder")
        skills = stored.in_bulk(field_name="name")
        reports: dict[int, list[Report]] = defaultdict(list)
        for routine in ROUTINES:
            expected = routine.per_day * (end - start) / timedelta(days=1)
            for _ in range(round(expected * self._random.uniform(0.75, 1.25))):
                at = start + (end - start) * self._random.random()
                task = self._task(routine, skills.get(routine.skill), at)
                reports[self.project_ids[routine.agent]] += task
        for project_id, events in reports.items():
            record_events(project_id=project_id, events=events)

    def _task(self, routine: Routine, skill: Skill | None, at: datetime) -> Iterator[Report]:
        task_id = f"task-{next(self._task_numbers)}"
        version = _version_for(skill, task_id) if skill else None
        fault = self._draw_fault(routine, version.text if version else "")
        report = self._report(routine, task_id, at, routine.locator, fault)
        if version:
            report["skill"] = {"name": version.name, "version": version.number}
        yield {**report, "event_id": task_id}
        if fault:
            self.first_event_ids.setdefault(fault, task_id)
        if fault and fault.fix:
            later, locator = at + timedelta(seconds=6), fault.fix_locator or routine.locator
            yield {**self._report(routine, task_id, later, locator, None), "fix": fault.fix}

    def _draw_fault(self, routine: Routine, skill_text: str) -> Fault | None:
        for fault in reversed(self.faults):
            is_exposed = not fault.intent_classes or routine.intent_class in fault.intent_classes
            is_prevented = fault.prevented_by and fault.prevented_by in skill_text
            can_occur = is_exposed and fault.caused_by in skill_text and not is_prevented
            if can_occur and self._random.random() < fault.chance:
                return fault
        return None

    def _report(
        self, routine: Routine, task_id: str, at: datetime, locator: str, fault: Fault | None
    ) -> Report:
        report: Report = {
            "task_id": task_id,
            "agent": routine.agent,
            "intent": routine.intent_class.replace("_", " ").capitalize(),
            "intent_class": routine.intent_class,
            "signature_key": routine.signature_key,
            "outcome": "FAILURE" if fault else "SUCCESS",
            "ts_end": at,
        }
        if fault:
            report["error_message"] = fault.message.format(number=self._random.randint(1000, 9999))
            report["severity"] = fault.severity
        if locator:
            layer, kind = ("UIA", "uia") if routine.agent == "/desktop" else ("CDP", "css")
            step = {"action": "Click", "layer": layer, "locator_kind": kind, "locator": locator}
            report["action_trace"] = [{**step, "latency_ms": self._random.randint(60, 240)}]
        return report


def _version_for(skill: Skill, task_id: str) -> Version:
    if skill.canary and gets_candidate(
        skill_name=skill.name,
        number=skill.canary.number or 0,
        task_id=task_id,
        share=skill.canary_share,
    ):
        return skill.canary
    return skill.live
