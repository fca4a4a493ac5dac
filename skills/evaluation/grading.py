"""Whether a run meets its case: the checks of the answer, the triggering and each grader."""

import asyncio
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, assert_never

from kilearn.text import cut_end, cut_middle, one_line
from kilearn_core import llm
from kilearn_core.search import fold
from skills.content.cases import Case
from skills.content.folders import decode_files
from skills.content.graders import (
    SKILL_TOOL,
    BaselineGrader,
    CallPattern,
    CommandGrader,
    FileExistsGrader,
    FileTarget,
    Grader,
    LlmGrader,
    RegexGrader,
    Target,
    ToolOrderGrader,
    ToolUsedGrader,
)
from skills.evaluation import judge
from skills.evaluation.activity import compact_json, created_paths, trace_of
from skills.evaluation.patterns import TooSlow, count_matches, match_glob
from skills.evaluation.results import Grade, Run
from skills.evaluation.runners import Answer, SkillUnderTest
from skills.evaluation.sandbox import Workspace, missing_program
from skills.vocabulary import Reason

# A word is a band. A case asks for the bottom of it; an agent that says it means a value within.
MEANT_CONFIDENCE = {"low": 0.3, "medium": 0.6, "high": 0.9}


def check_answer(case: Case, answer: Answer, *, had_skill: bool = True) -> Run:
    text = fold(answer.text)
    if missing := [wanted for wanted in case.expected_contains if fold(wanted) not in text]:
        return Run(Reason.MISSING_TEXT, ", ".join(f"“{wanted}”" for wanted in missing))

    if case.confidence_floor:
        if answer.confidence is None:
            return Run(Reason.NO_CONFIDENCE, str(case.min_confidence))
        if _as_number(answer.confidence) < case.confidence_floor:
            return Run(Reason.LOW_CONFIDENCE, f"{answer.confidence} < {case.min_confidence}")

    expected_mode = fold(case.expected_mode or "")
    # Demanding this mode of an agent that has no skill would hand any skill the win.
    is_fair = had_skill or expected_mode != "skill"
    if expected_mode and is_fair and fold(answer.mode) != expected_mode:
        return Run(Reason.WRONG_MODE, f"“{answer.mode}” ≠ “{case.expected_mode}”")
    return Run()


def _as_number(confidence: float | str) -> float:
    return MEANT_CONFIDENCE[confidence] if isinstance(confidence, str) else confidence


class Check(NamedTuple):
    passed: bool
    reason: str


class Unreadable(Exception):
    """The grader's file is not there, which fails it whatever it looks for."""


class MissingProgram(Exception):
    """The grader could not do its check, whichever way it exited."""


@dataclass
class Grading:
    """The grading of one run. `seconds` limits each command and each vote of the judge."""

    case: Case
    answer: Answer
    skill: SkillUnderTest | None
    workspace: Workspace | None
    seconds: float

    async def run(self) -> Run:
        run = check_answer(self.case, self.answer, had_skill=self.skill is not None)
        grades = self._answer_grades(run) + self._trigger_grades()
        judge_error = lack = ""
        by_position = {}
        # Commands go last, so that no other grader sees their files or what they changed.
        numbered = enumerate(self.case.graders)
        for position, grader in sorted(numbered, key=lambda pair: pair[1].type == "command"):
            try:
                by_position[position] = await self._grade(grader)
            except llm.ModelError as error:
                judge_error = str(error)
            except MissingProgram as error:
                lack = str(error)
        grades += [by_position[position] for position in sorted(by_position)]

        if run.passed and (failed := [each for each in grades if each.scored and not each.passed]):
            run = Run(Reason.GRADER, self._explain(failed[0], by_position))
        if run.passed and self.case.expectations and not judge_error:
            try:
                judged = await self._judge_expectations()
            except llm.ModelError as error:
                judge_error = str(error)
            else:
                grades += judged
                if unmet := next((each for each in judged if not each.passed), None):
                    run = Run(Reason.UNMET, f"“{unmet.name}” {unmet.reason}")
        # A check that failed decides the run, even if the judge gave no verdict on another.
        if run.passed and judge_error:
            run = Run(Reason.JUDGE_FAILED, judge_error)
        if run.passed and lack:
            run = Run(Reason.UNSUPPORTED, lack)
        return replace(run, grades=grades)

    def _answer_grades(self, run: Run) -> list[Grade]:
        case = self.case
        if not (case.expected_contains or case.confidence_floor or case.expected_mode):
            return []
        return [Grade("answer", run.passed, run.explanation or "It is as expected.")]

    def _trigger_grades(self) -> list[Grade]:
        if self.case.should_trigger is None or self.skill is None:
            return []
        picked = dict.fromkeys(call.skill for call in self.answer.calls or () if call.skill)
        triggered = self.skill.name in picked
        reason = f"The agent picked {', '.join(picked) or 'no skill'}."
        name = "should trigger" if self.case.should_trigger else "should not trigger"
        return [Grade(name, triggered == self.case.should_trigger, reason)]

    async def _judge_expectations(self) -> list[Grade]:
        votes = await judge.judge(await self._material(), self.case.expectations, self.seconds)
        pairs = zip(self.case.expectations, votes, strict=True)
        return [Grade(expectation, vote.met, vote.evidence) for expectation, vote in pairs]

    def _explain(self, first: Grade, by_position: dict[int, Grade]) -> str:
        """With the share of the weight that passed, where there are several graders."""
        detail = f"{first.name}: {first.reason}"
        scored = [
            (self.case.graders[at].weight, each) for at, each in by_position.items() if each.scored
        ]
        if len(scored) < 2:
            return detail
        share = sum(w for w, each in scored if each.passed) / sum(w for w, _each in scored)
        return f"{detail} (score {share:.2f})"

    async def _grade(self, grader: Grader) -> Grade:
        try:
            check = await self._check(grader)
        except (Unreadable, TooSlow) as error:
            check = Check(False, str(error))
        is_fair = self.skill is not None or not grader.needs_skill or self.case.needs_skill
        return Grade(grader.name or grader.type, check.passed, check.reason, scored=is_fair)

    async def _check(self, grader: Grader) -> Check:
        match grader:
            case RegexGrader():
                return await self._regex(grader)
            case ToolUsedGrader():
                return await self._tool_used(grader)
            case ToolOrderGrader():
                return await self._tool_order(grader)
            case FileExistsGrader():
                return self._file_exists(grader)
            case LlmGrader():
                is_answer = grader.focus == "last_message"
                focus = {} if is_answer else {"focus": judge.excerpt(self._text(grader.focus))}
                return await self._vote(grader.criteria, focus)
            case BaselineGrader():
                past = decode_files(grader.files)[grader.baseline_file].decode(errors="replace")
                return await self._vote(grader.criteria, {"baseline": judge.excerpt(past)})
            case CommandGrader():
                return await self._command(grader)
            case _:
                assert_never(grader)

    async def _regex(self, grader: RegexGrader) -> Check:
        kind, _colon, wanted = grader.match.partition(":")
        [count] = await count_matches(
            grader.pattern, [self._text(grader.target)], flags=grader.flags, count_all=bool(wanted)
        )
        pattern = f"/{cut_end(grader.pattern, 200)}/{grader.flags}"
        place = (
            grader.target.path if isinstance(grader.target, FileTarget) else _PLACES[grader.target]
        )
        if wanted:
            reason = f"{pattern} matches {_times(count)} in {place}; expected {wanted}."
            return Check(count == int(wanted), reason)
        reason = f"{pattern} {'is' if count else 'is not'} found in {place}."
        return Check(bool(count) == (kind == "contains"), reason)

    async def _tool_used(self, grader: ToolUsedGrader) -> Check:
        count = len(await self._find_calls(grader))
        if grader.max is None:
            wanted = f"at least {grader.min}"
        elif not grader.can_pass:
            wanted = f"at least {grader.min} and at most {grader.max}, which cannot be. Set min"
        else:
            wanted = f"{grader.min} to {grader.max}" if grader.min < grader.max else f"{grader.max}"
        passed = grader.min <= count and (grader.max is None or count <= grader.max)
        return Check(passed, f"{_describe(grader)} was called {_times(count)}; expected {wanted}.")

    async def _tool_order(self, grader: ToolOrderGrader) -> Check:
        firsts = []
        for each in (grader.before, grader.after):
            wanted = CallPattern(tool=each) if isinstance(each, str) else each
            if not (numbers := await self._find_calls(wanted)):
                return Check(False, f"{_describe(wanted)} was never called.")
            firsts.append((numbers[0], f"{_describe(wanted)} (call {numbers[0]})"))
        (before_at, before), (after_at, after) = firsts
        passed = before_at < after_at
        return Check(passed, f"{before} {'came' if passed else 'did not come'} before {after}.")

    async def _find_calls(self, wanted: CallPattern) -> list[int]:
        """The numbers of the calls that fit, from 1."""
        calls = enumerate(self.answer.calls or (), 1)
        named = [(number, call.input) for number, call in calls if call.tool == wanted.tool]
        if wanted.input_match is None:
            return [number for number, _input in named]
        if wanted.tool == SKILL_TOOL:
            # A plugin's tests expect `plugin:skill`, and here the skill stands alone.
            plugins = re.findall(r"([\w-]{1,64})\\?:", wanted.input_match)[:5]
            named += [
                (number, given | {"skill": f"{plugin}:{given.get('skill')}"})
                for number, given in named
                for plugin in plugins
            ]
        texts = [compact_json(given) for _number, given in named]
        counts = await count_matches(wanted.input_match, texts)
        return sorted({pair[0] for pair, count in zip(named, counts, strict=True) if count})

    def _file_exists(self, grader: FileExistsGrader) -> Check:
        found = match_glob(grader.path, created_paths(self.answer))
        if grader.exists:  # A link is not the file that was asked for.
            links = {each.path for each in self.answer.changes or () if each.link_target}
            found = [path for path in found if path not in links]
        reason = (
            f"The agent created {found[0]}." if found else f"No new file matches {grader.path}."
        )
        return Check(bool(found) == grader.exists, reason)

    async def _vote(self, criteria: str, extra: dict[str, str]) -> Check:
        vote = await judge.two_of_three(await self._material() | extra, criteria, self.seconds)
        return Check(vote.met, vote.evidence)

    async def _command(self, grader: CommandGrader) -> Check:
        if self.workspace is None:
            raise Unreadable("There is no workspace.")
        files, seconds = decode_files(grader.files), self.seconds
        result = await self.workspace.run(
            grader.run, seconds=seconds, files=files, environment=self.case.env
        )
        if program := missing_program(grader.run, result):
            raise MissingProgram(
                f"a check needs `{program}`. Install it, or add its folder to PATH and "
                "KILEARN_SANDBOX_PATHS."
            )
        command = cut_end(one_line(grader.run), 100)
        ending = "was stopped" if result.exit_code is None else f"exited with {result.exit_code}"
        output = cut_middle(result.output.strip(), 2_000)
        return Check(result.succeeded, f"`{command}` {ending}.\n{output}".strip())

    def _text(self, target: Target) -> str:
        if isinstance(target, FileTarget):
            data = self.workspace.read(target.path) if self.workspace else None
            if data is None:
                raise Unreadable(f"{target.path} is missing, a link, or too large to read.")
            return data.decode("utf-8-sig", "replace")
        if target == "trace":
            return trace_of(self.answer)
        return "\n".join(created_paths(self.answer)) if target == "files" else self.answer.text

    async def _material(self) -> dict[str, Any]:
        return await asyncio.to_thread(judge.material_for, self.case.input, self.answer)


_PLACES = {"last_message": "the answer", "trace": "the trace", "files": "the new files' names"}


def _describe(call: CallPattern) -> str:
    return f"{call.tool} with /{cut_end(call.input_match, 200)}/" if call.input_match else call.tool


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
