"""Reads a signature's tallies, and puts the rules' answers into a reply."""

from collections import defaultdict
from datetime import UTC, datetime
from itertools import islice
from time import time

from kilearn_core.db.sql import fetch_all
from learning.advice import risks
from learning.advice.breakers import Setting
from learning.advice.evidence import EVIDENCE_COLUMNS, FadingEvidence
from learning.advice.ranking import LocatorKey, ScoredLocator, rank_locators
from learning.advice.relay import may_relay, relay_fixes
from learning.advice.replies import (
    Advice,
    AdvisedLesson,
    Avoid,
    Locators,
    RankedLocator,
    RecommendedFix,
    Risks,
)
from learning.advice.weights import weigh
from learning.models import ids

DEFAULT_TOP_K = 5
MAX_TALLIES_READ = 500
MAX_WARNINGS = 10
MAX_RECOMMENDATIONS = 5

_READ_TALLIES = f"""
    SELECT EXISTS (SELECT 1 FROM learning_breakersetting WHERE signature_id = %s),
        EXISTS (SELECT 1 FROM memory_sighting WHERE signature_id = %s),
        kind, name, layer, locator_kind, locator, {", ".join(EVIDENCE_COLUMNS)}
    FROM learning_tally WHERE signature_id = %s AND kind <> 'pattern'
    ORDER BY as_of DESC, id LIMIT {MAX_TALLIES_READ}
"""  # noqa: S608
_READ_SETTINGS = """
    SELECT layer, locator_kind, locator, set_at, open_until FROM learning_breakersetting
    WHERE signature_id = %s ORDER BY set_at
"""

# It skips from lesson to lesson in the index, since a step may have thousands of sightings.
_READ_LESSONS = """
    WITH RECURSIVE sighted (id) AS (
        SELECT MIN(lesson_id) FROM memory_sighting WHERE signature_id = %s
        UNION ALL SELECT (
            SELECT MIN(lesson_id) FROM memory_sighting
            WHERE signature_id = %s AND lesson_id > sighted.id
        ) FROM sighted WHERE sighted.id IS NOT NULL
    )
    SELECT entry.id, lesson.title, entry.text, lesson.repository FROM memory_lesson lesson
    JOIN memory_memoryentry entry ON entry.id = lesson.memoryentry_ptr_id
    WHERE entry.id IN (SELECT id FROM sighted) AND entry.status = 'approved'
    ORDER BY lesson.cost DESC, entry.id
"""

# A ban has no text, and a muted pattern no hash.
_READ_FIX_DECISIONS = """
    SELECT DISTINCT reviewed.fix_hash, reviewed.text FROM learning_tally tally
    JOIN learning_pattern pattern ON pattern.id = tally.pattern_id
    LEFT JOIN learning_reviewedfix reviewed
        ON reviewed.pattern_id = pattern.id AND NOT pattern.is_muted
    WHERE tally.signature_id = %s AND tally.kind = 'pattern'
        AND (pattern.is_muted OR reviewed.id IS NOT NULL)
    UNION ALL SELECT fix_hash, NULL FROM learning_bannedfix WHERE project_id = %s
"""
_READ_UNMUTED_FIXES = """
    SELECT text FROM learning_fix fix WHERE signature_id = %s AND EXISTS (
        SELECT 1 FROM learning_fixuse used
        JOIN learning_pattern pattern ON pattern.id = COALESCE(used.pattern_id, fix.pattern_id)
        WHERE used.fix_id = fix.id AND NOT pattern.is_muted
    )
"""


def advise(
    project_id: int,
    signature_key: str,
    intent_class: str,
    top_k: int = DEFAULT_TOP_K,
    repository: str = "",
) -> Advice:
    advice = _SignatureAdvice(project_id, signature_key, intent_class)
    return {**advice.risks(repository), **advice.locators(top_k)}


def advise_on_risks(
    project_id: int, signature_key: str, intent_class: str, repository: str = ""
) -> Risks:
    return _SignatureAdvice(project_id, signature_key, intent_class).risks(repository)


def advise_on_locators(
    project_id: int, signature_key: str, intent_class: str, top_k: int = DEFAULT_TOP_K
) -> Locators:
    return _SignatureAdvice(project_id, signature_key, intent_class).locators(top_k)


class _SignatureAdvice:
    def __init__(self, project_id: int, signature_key: str, intent_class: str) -> None:
        self.signature_key, self.intent_class, self.now = signature_key, intent_class, time()
        self.events: list[FadingEvidence] = []
        self.fixes: defaultdict[str, list[FadingEvidence]] = defaultdict(list)
        self.actions: defaultdict[str, list[FadingEvidence]] = defaultdict(list)
        locators: defaultdict[LocatorKey, list[FadingEvidence]] = defaultdict(list)
        signature = ids.signature_id(project_id, signature_key, intent_class)
        self.project_id, self.signature_id = project_id, signature
        has_settings = self.has_lessons = False
        for row in fetch_all(_READ_TALLIES, (signature,) * 3):
            has_settings, self.has_lessons, kind, name, layer, locator_kind, locator = row[:7]
            evidence = FadingEvidence.from_columns(row[7:])
            if evidence.last_cause and not may_relay(evidence.last_cause):
                evidence.last_cause = ""
            if kind == "events":
                self.events.append(evidence)
            elif kind == "fix":
                self.fixes[name].append(evidence)
            elif may_relay(name, layer, locator_kind, locator):
                if name:
                    self.actions[name].append(evidence)
                if locator:
                    locators[LocatorKey(layer, locator_kind, locator)].append(evidence)
        rows = fetch_all(_READ_SETTINGS, [signature]) if has_settings else ()
        settings = {LocatorKey(*row[:3]): Setting(*row[3:]) for row in rows}
        self.candidates = rank_locators(locators, settings, self.now)

    def locators(self, top_k: int) -> Locators:
        best = enumerate(self.candidates[:top_k], start=1)
        return {"candidates": [_describe(rank, candidate) for rank, candidate in best]}

    def risks(self, repository: str) -> Risks:
        events = weigh(self.events, self.now)
        score = risks.risk_score(events)
        guards = risks.choose_guards(self.events, events, self.now)[:MAX_RECOMMENDATIONS]
        level = risks.risk_level(score) if events.successes or events.failures else "NO_DATA"
        return {
            "signature_key": self.signature_key,
            "intent_class": self.intent_class,
            "overall_risk": {"level": level, "score": score},
            "avoid": self._avoid(),
            "recommended_guards": [{"guard": guard, "params": params} for guard, params in guards],
            "recommended_fixes": self._fixes() if self.fixes or events.failures else [],
            "lessons": self._lessons(repository) if self.has_lessons else [],
            "evidence": {
                "successes": events.successes,
                "failures": events.failures,
                "failures_in_a_row": events.failures_in_a_row,
                "weight": round(events.success_weight + events.failure_weight, 2),
                "last_failure_at": _iso(events.last_failure),
            },
        }

    def _lessons(self, repository: str) -> list[AdvisedLesson]:
        """The approved lessons whose mistake was made at this step."""
        rows = fetch_all(_READ_LESSONS, [self.signature_id] * 2)
        lessons: list[AdvisedLesson] = [
            {"id": pk, "title": title, "advice": text}
            for pk, title, text, learned_in in rows
            if not repository or learned_in.lower() in ("", repository.lower())
        ]
        return lessons[:MAX_RECOMMENDATIONS]

    def _fixes(self) -> list[RecommendedFix]:
        reported = {fix: worked for fix, worked, _ in risks.rank_fixes(self.fixes)}
        decisions = fetch_all(_READ_FIX_DECISIONS, [self.signature_id, self.project_id])
        if reported and (None, None) in decisions:
            # A pattern here is muted, so only the fixes of other patterns are passed on.
            unmuted = {fix for (fix,) in fetch_all(_READ_UNMUTED_FIXES, [self.signature_id])}
            reported = {fix: worked for fix, worked in reported.items() if fix in unmuted}
        reviewed = [(fix_hash, text) for fix_hash, text in decisions if text]
        banned = [fix_hash for fix_hash, text in decisions if fix_hash and not text]
        return [
            {"fix": fix, "worked": worked, "reviewed": True}
            if is_reviewed
            else {"fix": fix, "worked": worked}
            for fix, worked, is_reviewed in islice(
                relay_fixes(reported, reviewed, banned), MAX_RECOMMENDATIONS
            )
        ]

    def _avoid(self) -> Avoid:
        avoid: Avoid = {"locators": [], "actions": []}
        for candidate in reversed(self.candidates):
            if len(avoid["locators"]) < MAX_WARNINGS and (
                why := risks.why_avoid_locator(candidate)
            ):
                layer, kind, text = candidate.locator
                avoid["locators"].append(
                    {"locator": text, "layer": layer, "locator_kind": kind, "why": why}
                )
        for action in sorted(self.actions):
            why = risks.why_avoid_action(self.actions[action], self.now)
            if why and len(avoid["actions"]) < MAX_WARNINGS:
                avoid["actions"].append({"action": action, "why": why})
        return avoid


def _describe(rank: int, candidate: ScoredLocator) -> RankedLocator:
    locator, record, breaker, rate, score = candidate
    return {
        "rank": rank,
        "layer": locator.layer,
        "locator_kind": locator.kind,
        "locator": locator.text,
        "score": round(score, 4),
        "estimated_success_rate": round(rate, 4),
        "cb_state": breaker.state,
        "cb_open_until": _iso(breaker.open_until),
        "successes": record.successes,
        "failures": record.failures,
        "latency_ms": None if record.latency_ms is None else round(record.latency_ms),
    }


def _iso(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).isoformat()
