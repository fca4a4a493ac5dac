"""Results as a table of cases, as Markdown for a pull request's comment, and as JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kilearn.api import Document
from kilearn.commands import printable
from kilearn.evaluation.running import ResultStatus, SkillResult
from kilearn.text import cut_end

VERDICTS = {"helps": "Helps", "regresses": "Regresses", "unchanged": "No difference"}
CHANGES = ("broke", "fixed", "flaky")
OTHER_ARMS = {"live": "Live", "no_skill": "No skill"}
AMOUNTS = {"tokens": "{:,.0f}", "seconds": "{:.1f}", "cost": "${:.3f}"}
# GitHub refuses a comment of over 65,536 characters.
MAX_COMMENT_CHARS = 60_000
MAX_CASES_IN_A_COMMENT = 50
MAX_REASON_CHARS = 200


def headline(result: SkillResult) -> str:
    verdict = VERDICTS.get(result.evaluation["verdict"]) if result.evaluation else None
    return f"{result.status} ({verdict})" if verdict else result.status


def count_statuses(results: Sequence[SkillResult]) -> str:
    counts = Counter(result.status for result in results)
    return ", ".join(f"{count} {status}" for status, count in counts.items())


def describe_spending(evaluation: Document) -> str:
    parts = []
    for measure, amounts in evaluation.get("spending", {}).items():
        now, before, show = amounts["now"], amounts["before"], AMOUNTS[measure].format
        change = f"{show(before)} -> {show(now)} ({now / before - 1:+.0%})" if before else show(now)
        parts.append(f"{measure} {change}")
    return f"One run of each case: {', '.join(parts)}." if parts else ""


def case_table(evaluation: Document) -> list[list[str]]:
    """A row of headings, then a row for each case. Its name comes first and its reason last."""
    others = {
        heading: {case["name"]: case for case in evaluation[arm]["results"]}
        for arm, heading in OTHER_ARMS.items()
        if evaluation[arm]
    }
    rows = [["Case", "Result", *others, "Seconds", "Reason"]]
    for case in evaluation["results"]:
        name = case["name"] + (" (model-judged)" if case["model_judged"] else "")
        change = f", {case['change']}" if case.get("change") in CHANGES else ""
        counts = [_passes(cases.get(case["name"])) for cases in others.values()]
        rows.append(
            [name, _passes(case) + change, *counts, f"{case['seconds']:.1f}", case["reason"]]
        )
    return rows


def _passes(case: Document | None) -> str:
    if case is None:
        return "-"
    runs = f" {case['runs_passed']}/{case['runs']}" if case.get("runs") else ""
    return f"{case['status']}{runs}"


def as_markdown(results: Sequence[SkillResult]) -> str:
    text = f"## Skill evaluation\n\n{count_statuses(results)}.\n"
    changed = [result for result in results if result.status != ResultStatus.UNCHANGED]
    # What needs attention comes first, so that it is not what a long report leaves out.
    changed.sort(key=lambda result: result.status == ResultStatus.PASSED)
    for shown, result in enumerate(changed):
        section = "".join(f"\n{block}\n" for block in _markdown_blocks(result) if block)
        if len(text) + len(section) > MAX_COMMENT_CHARS:
            return f"{text}\nThere is no room here for {len(changed) - shown} more skills.\n"
        text += section
    return text


def _markdown_blocks(result: SkillResult) -> Iterator[str]:
    yield f"### {_code(result.name)}: {headline(result)}"
    evaluation = result.evaluation
    if evaluation is None or result.status == ResultStatus.UNFINISHED:
        yield _code(result.detail)
        return
    yield f"{result.detail} {describe_spending(evaluation)} [Details]({evaluation['url']})"
    headings, *rows = case_table(evaluation)
    rows.sort(key=lambda row: (not row[1].endswith("broke"), row[1].startswith("passed")))
    cells = [
        [_code(name), *figures, _code(reason)]
        for name, *figures, reason in rows[:MAX_CASES_IN_A_COMMENT]
    ]
    if cells:
        table = [headings, ["---"] * len(headings), *cells]
        yield "\n".join(f"| {' | '.join(_in_cell(cell) for cell in row)} |" for row in table)
    if len(rows) > len(cells):
        yield f"{len(rows) - len(cells)} more cases are not shown."
    notes = result.left_out
    yield "\n".join(f"- Left out: {_code(note)}" for note in notes[:MAX_CASES_IN_A_COMMENT])


def _code(text: str) -> str:
    """In a code span, a skill's or an agent's text cannot link, mention anyone or hold markup."""
    if not (text := cut_end(printable(text).strip(), MAX_REASON_CHARS)):
        return ""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def _in_cell(text: str) -> str:
    """Renderers disagree about backslashes before a bar, so they get a space between."""
    return text.replace("\\|", "\\ |").replace("|", "\\|")


def as_junit(results: Sequence[SkillResult]) -> str:
    root = Element("testsuites", name="kilearn")
    for result in results:
        if result.status != ResultStatus.UNCHANGED:
            suite = SubElement(root, "testsuite", name=printable(result.name))
            _add_cases(suite, result)
            _count(suite)
    _count(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_cases(suite: Element, result: SkillResult) -> None:
    def add(name: str, problem: str = "", message: str = "", seconds: float = 0) -> None:
        case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name))
        case.set("time", f"{seconds:.3f}")
        if problem:
            SubElement(case, problem, message=printable(message))

    problems = {"passed": "", "failed": "failure", "timeout": "failure"}
    for case in result.evaluation["results"] if result.evaluation else []:
        add(case["name"], problems.get(case["status"], "error"), case["reason"], case["seconds"])
    for note in result.left_out:
        add(note, "skipped", "It was left out.")
    # A skill that was refused or has no tests has no case to show that it did not pass.
    if result.status != ResultStatus.PASSED:
        problem = "failure" if result.status == ResultStatus.FAILED else "error"
        if suite.find(f"testcase/{problem}") is None:
            add("evaluation", problem, f"{headline(result)}. {result.detail}")


def _count(element: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
