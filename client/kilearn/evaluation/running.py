"""Evaluates a live skill, or the changed skills in a folder, and waits for the results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol

from kilearn.api import Document
from kilearn.errors import Refused, TimedOut
from kilearn.skills.lineage import ChangeSource, Divergence, Lineage
from kilearn.skills.local import SkillReader


class Evaluator(ChangeSource, Protocol):
    """`Api`, or the server's own code on its own machine."""

    def list_skills(self) -> Iterator[Document]: ...
    def evaluate_skill(self, name: str) -> Document: ...
    def evaluate_candidate(
        self, files: Mapping[str, bytes], *, name: str, executable: Sequence[str] | None
    ) -> Document: ...
    def wait_for_evaluation(self, evaluation_id: int, timeout: float) -> Document: ...


class ResultStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    REFUSED = "refused"
    UNFINISHED = "unfinished"
    UNCHANGED = "unchanged"


class SkillResult(NamedTuple):
    name: str
    status: ResultStatus
    detail: str = ""
    evaluation: Document | None = None
    # Files that were not sent, and tests that could not be run.
    left_out: Sequence[str] = ()


def result_of(evaluation: Document, left_out: Sequence[str] = ()) -> SkillResult:
    # Under a lowered threshold a candidate can pass, and still break a case that passes today.
    is_worse = evaluation["verdict"] == "regresses"
    status = ResultStatus.FAILED if is_worse else ResultStatus(evaluation["status"])
    passed = sum(case["status"] == "passed" for case in evaluation["results"])
    detail = evaluation["reason"] or f"{passed} of {evaluation['cases']} cases passed."
    left_out = [*left_out, *evaluation["left_out"]]
    return SkillResult(evaluation["skill"], status, detail, evaluation, left_out)


def evaluate_folders(
    evaluator: Evaluator, folders: Iterable[Path], *, timeout: float
) -> Iterator[SkillResult]:
    """All are sent before the first is waited for, so that the server can run them together."""
    live, reader = {skill["name"]: skill for skill in evaluator.list_skills()}, SkillReader()
    for result in [_send(evaluator, reader, folder, live) for folder in folders]:
        if result.evaluation is None:
            yield result
            continue
        try:
            evaluation = evaluator.wait_for_evaluation(result.evaluation["id"], timeout)
        except TimedOut as error:
            yield result._replace(detail=str(error))
        else:
            yield result_of(evaluation, result.left_out)


def _send(
    evaluator: Evaluator, reader: SkillReader, folder: Path, live: dict[str, Document]
) -> SkillResult:
    try:
        skill = reader.read(folder)
        if skill.equals_any(skill.pulled, live.get(skill.name, {})):
            return SkillResult(skill.name, ResultStatus.UNCHANGED)
        if not skill.pulled and Lineage(evaluator, skill).divergence is Divergence.BEHIND:
            return SkillResult(
                skill.name, ResultStatus.UNCHANGED
            )  # A push would not propose it either.
        files, executable = skill.snapshot
        reply = evaluator.evaluate_candidate(files, name=skill.name, executable=executable)
    except (Refused, OSError) as error:
        return SkillResult(folder.name, ResultStatus.REFUSED, str(error))
    if reply.get("unchanged"):
        return SkillResult(skill.name, ResultStatus.UNCHANGED)
    left_out = [f"the file {path}" for path in skill.left_out]
    return SkillResult(skill.name, ResultStatus.UNFINISHED, evaluation=reply, left_out=left_out)
