"""What agents are offered: a skill now, its versions over time, and those that fit a task."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

from django.db.models.expressions import RawSQL

from kilearn_core.db.sql import Row, fetch_all, fetch_one, in_utc, placeholders
from kilearn_core.search import fold, needle_of, rarity, stem, terms
from learning.stats.rates import wilson_interval
from skills.canary_rules import gets_candidate
from skills.models import Origin, Skill, SkillQuerySet
from skills.queries import check_name, no_such_skill, no_such_version
from skills.services import review_canaries

_HISTORY = """
    SELECT s.id, s.canary_id, s.deleted_at, live.number, live.released_at,
        s.numbers_reserved, oldest.number, p.origin, {}
    FROM skills_skill s JOIN skills_version live ON live.id = s.live_id
    LEFT JOIN skills_release r ON r.id = (
        SELECT id FROM skills_release WHERE skill_id = s.id ORDER BY created_at, id LIMIT 1
    )
    LEFT JOIN skills_version oldest ON oldest.id = r.version_id
    LEFT JOIN skills_proposal p ON p.id = r.proposal_id
    WHERE s.name = %s
"""
_NUMBERED_AT = "SELECT released_at FROM skills_version WHERE skill_id = %s AND number = %s"
_CANARY_SPANS = "SELECT started_at, ended_at FROM skills_canary WHERE skill_id = %s"
_RELEASES = """
    SELECT r.created_at, v.number FROM skills_release r JOIN skills_version v ON v.id = r.version_id
    WHERE r.skill_id = %s ORDER BY r.created_at, r.id
"""


class ServingHistory:
    """Read for each report that names a skill, so in plain SQL. The live version needs no more."""

    def __init__(self, row: Row) -> None:
        self.skill_id, self.canary_id, deleted_at, live, live_since = row[:5]
        reserved, first, origin, is_visible = row[5:]
        self.deleted_at, self.is_visible = in_utc(deleted_at), bool(is_visible)
        self._numbered_at: dict[int, datetime | None] = {live: in_utc(live_since)}
        # The versions up to this one were in use before the skill was imported.
        self._imported_number = max(first or 0, reserved) if origin == Origin.IMPORT else 0

    def existed(self, number: int, at: datetime) -> bool:
        if self.deleted_at and at >= self.deleted_at:
            return False
        if number not in self._numbered_at:
            row = fetch_one(_NUMBERED_AT, [self.skill_id, number])
            self._numbered_at[number] = in_utc(row[0]) if row else None
        since = self._numbered_at[number]
        # Many agents report their times in whole seconds.
        return bool(since and at >= since.replace(microsecond=0)) or number <= self._imported_number

    def live_at(self, at: datetime) -> int | None:
        """None during a canary, when a use could be of either version."""
        if any(start <= at and (end is None or at < end) for start, end in self._canaries):
            return None
        earlier = [number for since, number in self._releases if since <= at]
        return earlier[-1] if earlier else self._releases[0][1]

    def uses_recorded(self) -> None:
        if self.is_visible and self.canary_id:
            review_canaries(skill_id=self.skill_id)

    @cached_property
    def _releases(self) -> list[tuple[datetime, int | None]]:
        return [(in_utc(at), number) for at, number in fetch_all(_RELEASES, [self.skill_id])]

    @cached_property
    def _canaries(self) -> list[tuple[datetime, datetime | None]]:
        spans = fetch_all(_CANARY_SPANS, [self.skill_id])
        return [(in_utc(start), in_utc(end)) for start, end in spans]


def read_history(name: str, project_id: int) -> ServingHistory | None:
    is_visible, params = _visibility_sql(project_id, deleted_too=True)
    row = fetch_one(_HISTORY.format(is_visible), [*params, name])
    return ServingHistory(row) if row else None


MAX_QUERY_TERMS = 100

# For the name, the triggers and the description: one line each in the stored search text.
_FIELD_WEIGHTS = (3.0, 2.5, 1.0)
_PARTIAL_WEIGHT = 0.5

_STOP_WORDS = frozenset(
    terms(
        "a an and are as at be by can do for from how i in is it me my of on or please that the "
        "this to use want we what when with you в во и к как мне на не о по с у что это я "
        "して した ます です する たい いで くだ ださ さい"
    )
)


def find_skills(skills: SkillQuerySet, query: str) -> list[int]:
    """The ids of the skills that match, best first. Rare words count for more than common ones."""
    words = terms(query)
    words = [word for word in words if word not in _STOP_WORDS] or words
    needles = {stem(word): needle_of(word) for word in words[:MAX_QUERY_TERMS]}
    rows = list(skills.order_by("name").values_list("pk", "name", "live__search_text"))
    weights = {pk: _weigh(needles, text) for pk, _name, text in rows}
    matches = Counter(root for found in weights.values() for root in found)
    rarities = {root: rarity(matches=count, total=len(rows)) for root, count in matches.items()}
    scores = {
        pk: sum(weight * rarities[root] for root, weight in found.items())
        for pk, found in weights.items()
        if found
    }
    exact = fold(query.strip())
    scores.update({pk: float("inf") for pk, name, _text in rows if fold(name) == exact})
    return sorted(scores, key=lambda pk: -scores[pk])


def _weigh(needles: dict[str, str], text: str) -> dict[str, float]:
    """The weight of each stem that the skill's search text has, whole or as a part of a word."""
    fields = list(zip(_FIELD_WEIGHTS, text.split("\n"), strict=True))
    found = {}
    for root, needle in needles.items():
        if f" {root} " in text:
            found[root] = sum(weight for weight, field in fields if f" {root} " in field)
        elif needle in text:
            found[root] = _PARTIAL_WEIGHT
    return found


@lru_cache(maxsize=1024)
def _visibility_sql(project_id: int, *, deleted_too: bool = False) -> tuple[str, tuple[Any, ...]]:
    """`visible_to` as a condition on the row `s`. Compiling it would cost more than the fetch."""
    skills = SkillQuerySet(Skill) if deleted_too else SkillQuerySet(Skill).existing()
    visible = skills.visible_to(project_id).filter(pk=RawSQL("s.id", []))
    sql, params = visible.values("pk").query.sql_with_params()
    return f"EXISTS ({sql})", params


def _fetch_visible(select: str, params: Sequence[Any], project_id: int) -> list[Any]:
    condition, condition_params = _visibility_sql(project_id)
    return fetch_all(f"{select} AND {condition} ORDER BY s.id", [*params, *condition_params])


# As `records_of`: the sum over the versions that have the same instructions.
_RECORD = """(
    SELECT CAST(COALESCE(SUM(t.{}), 0) AS BIGINT) FROM skills_version same
    JOIN learning_skilltotal t ON t.skill_name = s.name AND t.version = same.number
    WHERE same.skill_id = s.id AND same.instructions_digest = v.instructions_digest
)"""
_SELECT = """
    SELECT s.name, s.deprecated_at, s.deprecation_reason, s.last_evaluation_score, s.canary_share,
           v.number, v.id = s.live_id, v.id = s.canary_id, v.description, v.folder_id,
           CAST(v.executable AS TEXT), {uses}, {successes}, {files}
    FROM skills_skill s
    LEFT JOIN skills_version v ON {versions}
    LEFT JOIN skills_folder f ON f.digest = v.folder_id
    WHERE s.name IN ({names})
"""
_select = partial(
    _SELECT.format,
    uses=_RECORD.format("uses"),
    successes=_RECORD.format("successes"),
)
_IN_USE = "v.id IN (s.live_id, s.canary_id)"
_NUMBERED = "v.skill_id = s.id AND v.number = %s"
_FETCH_IN_USE = _select(files="f.files_json", versions=_IN_USE, names="%s")
_FETCH_NUMBERED = _select(files="f.files_json", versions=_NUMBERED, names="%s")


class Served(NamedTuple):
    """One version of one skill, as the statement above returns it."""

    name: str
    deprecated_at: datetime | None
    deprecation_reason: str
    last_evaluation_score: float | None
    canary_share: int
    number: int
    is_live: bool
    is_canary: bool
    description: str
    digest: str
    executable_json: str
    uses: int
    successes: int
    files_json: str | None

    def facts_json(self, **extra: Any) -> str:
        """All but the files. The digest stands for those, so this also makes the ETag."""
        deprecated = self.deprecated_at
        return json.dumps(
            {
                "name": self.name,
                "version": self.number,
                "description": self.description,
                "digest": self.digest,
                "executable": json.loads(self.executable_json),
                "canary": bool(self.is_canary),
                "success_rate": self.successes / self.uses if self.uses else None,
                "success_interval": wilson_interval(self.successes, self.uses),
                "uses": self.uses,
                "last_evaluation_score": self.last_evaluation_score if self.is_live else None,
                "deprecated_at": deprecated and in_utc(deprecated).isoformat(),
                "deprecation_reason": self.deprecation_reason or None,
                **extra,
            }
        )

    def with_files(self, facts_json: str) -> str:
        if self.files_json is None:
            return facts_json
        return f'{facts_json[:-1]}, "files": {self.files_json}}}'


def fetch_skill(name: str, *, project_id: int, task_id: str = "") -> Served:
    """The live version, or a running canary for its share of tasks."""
    check_name(name)
    rows = [Served(*row) for row in _fetch_visible(_FETCH_IN_USE, [name], project_id)]
    if not rows:
        raise no_such_skill(name)
    return _choose(rows, task_id)


def fetch_version(name: str, number: int, *, project_id: int) -> Served:
    """Only a version that was approved has a number."""
    check_name(name)
    rows = _fetch_visible(_FETCH_NUMBERED, [number, name], project_id)
    if not rows:
        raise no_such_skill(name)
    served = Served(*rows[0])
    if not served.number:
        raise no_such_version(name, number)
    return served


def fetch_skills(
    names: Sequence[str], *, project_id: int, task_id: str = "", with_files: bool
) -> list[Served]:
    """As `fetch_skill` for each name, in their order, leaving out any that has gone."""
    if not names:
        return []
    sql = _select(
        files="f.files_json" if with_files else "NULL",
        versions=_IN_USE,
        names=placeholders(len(names)),
    )
    found = defaultdict(list)
    for row in _fetch_visible(sql, names, project_id):
        found[row[0]].append(Served(*row))
    return [_choose(found[name], task_id) for name in names if name in found]


def _choose(rows: list[Served], task_id: str) -> Served:
    if len(rows) == 1:
        return rows[0]
    live, canary = rows if rows[0].is_live else rows[::-1]
    takes_part = task_id and gets_candidate(
        skill_name=canary.name, number=canary.number, task_id=task_id, share=canary.canary_share
    )
    return canary if takes_part else live


_OFFERED = """
    SELECT s.name, v.number, v.folder_id, s.canary_id
    FROM skills_skill s JOIN skills_version v ON v.id = s.live_id
    WHERE s.deprecated_at IS NULL
"""


def read_manifest(*, project_id: int, task_id: str = "") -> dict[str, tuple[int, str]]:
    """Each name's version and digest. It holds no statistics, so only a release changes it."""
    rows = _fetch_visible(_OFFERED, [], project_id)
    manifest = {name: (number, digest) for name, number, digest, _ in rows}
    canaries = [name for name, _, _, canary in rows if canary]
    for skill in fetch_skills(canaries, project_id=project_id, task_id=task_id, with_files=False):
        manifest[skill.name] = (skill.number, skill.digest)
    return manifest
