"""What agents fetch: one SQL statement, and files that go out as they were stored."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from kilearn_core.sql import fetch_all, placeholders
from learning.uses import wilson_interval
from skills.queries import check_name, no_such_skill, no_such_version
from skills.rollout.trial import gets_candidate

IS_VISIBLE = """s.deleted_at IS NULL AND (NOT s.is_limited OR EXISTS (
    SELECT 1 FROM skills_skill_projects p WHERE p.skill_id = s.id AND p.project_id = %s
))"""
# As `records_of`: the sum over the versions that have the same instructions.
_RECORD = """(
    SELECT CAST(COALESCE(SUM(t.{}), 0) AS BIGINT) FROM skills_version same
    JOIN learning_skilltotal t ON t.skill_name = s.name AND t.version = same.number
    WHERE same.skill_id = s.id AND same.instructions_digest = v.instructions_digest
)"""
_SELECT = """
    SELECT s.name, s.deprecated_at, s.deprecation_reason, s.last_evaluation_score, s.canary_share,
           v.number, v.id = s.live_id, v.id = s.canary_id, v.description, v.folder_id,
           {uses}, {successes}, {files}
    FROM skills_skill s
    LEFT JOIN skills_version v ON {versions}
    LEFT JOIN skills_folder f ON f.digest = v.folder_id
    WHERE s.name IN ({names}) AND
"""
_select = partial(
    (_SELECT + IS_VISIBLE).format,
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
                "canary": bool(self.is_canary),
                "success_rate": self.successes / self.uses if self.uses else None,
                "success_interval": wilson_interval(self.successes, self.uses),
                "uses": self.uses,
                "last_evaluation_score": self.last_evaluation_score if self.is_live else None,
                "deprecated_at": deprecated and deprecated.replace(tzinfo=UTC).isoformat(),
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
    rows = [Served(*row) for row in fetch_all(_FETCH_IN_USE, [name, project_id])]
    if not rows:
        raise no_such_skill(name)
    return _choose(rows, task_id)


def fetch_version(name: str, number: int, *, project_id: int) -> Served:
    """Only a version that was approved has a number."""
    check_name(name)
    rows = fetch_all(_FETCH_NUMBERED, [number, name, project_id])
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
    for row in fetch_all(sql, [*names, project_id]):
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
