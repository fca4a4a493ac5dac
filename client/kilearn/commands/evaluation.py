"""`kilearn eval`."""

import os
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import cast

import click

from kilearn.commands import ExitCode, echo_json, echo_table, json_option, printable
from kilearn.connect.connection import api_for_command, enclosing_connection
from kilearn.errors import KilearnError
from kilearn.evaluation import reports
from kilearn.evaluation.running import (
    Evaluator,
    ResultStatus,
    SkillResult,
    evaluate_folders,
    result_of,
)
from kilearn.skills.local import find_skill_folders

LOCAL_EVALUATORS = "kilearn.evaluators"
# Of several results, the first of these decides.
EXIT_CODES = {
    ResultStatus.FAILED: ExitCode.FAILED,
    ResultStatus.REFUSED: ExitCode.FAILED,
    ResultStatus.UNFINISHED: ExitCode.UNAVAILABLE,
    ResultStatus.INCONCLUSIVE: ExitCode.NO_RESULT,
}
REPORT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command("eval")
@click.argument("target", metavar="NAME|DIR")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    default=3600,
    show_default=True,
    help="Seconds to wait for each result.",
)
@click.option("--markdown", type=REPORT_FILE, help="Write a pull request's comment to this file.")
@click.option("--junit", type=REPORT_FILE, help="Write JUnit XML to this file.")
@click.option(
    "--local",
    is_flag=True,
    help="Run here, on this machine's data directory, with no server or key. "
    "This is the default for a DIR when no URL or key is set.",
)
@json_option
def evaluate(
    target: str,
    timeout: float,
    markdown: Path | None,
    junit: Path | None,
    local: bool,
    as_json: bool,
) -> None:
    """Run a live skill's tests, or test the changed skills in DIR against the live versions.

    Nothing is proposed or released. A live skill's name wins over a folder's, so write ./NAME for
    that folder.

    \b
    Examples:
      kilearn eval send-mail
      kilearn eval .claude/skills --markdown comment.md --junit junit.xml

    Exits 0 only if all passed, 1 if one failed, regressed or was refused, 3 if the server is
    unavailable or too slow, 4 for a wrong key, 5 if one was inconclusive or waits for a reviewer.
    """
    is_path = target != Path(target).name or target == ".."
    is_folder = is_path or Path(target).is_dir()
    evaluator = _choose_evaluator(local=local, may_be_local=is_folder)
    if is_path or (is_folder and all(skill["name"] != target for skill in evaluator.list_skills())):
        results = _evaluate_folder(evaluator, Path(target), timeout, as_json)
    else:
        results = [_evaluate_live(evaluator, target, timeout, as_json)]
    for path, render in ((markdown, reports.as_markdown), (junit, reports.as_junit)):
        if path:
            _write(path, render(results))
    statuses = {result.status for result in results}
    sys.exit(next((code for status, code in EXIT_CODES.items() if status in statuses), 0))


def _choose_evaluator(*, local: bool, may_be_local: bool) -> Evaluator:
    installed = next(iter(entry_points(group=LOCAL_EVALUATORS)), None)
    if local and not installed:
        raise KilearnError("--local needs the server's package, and only the client is installed.")
    # An empty variable counts: CI sets one where a secret is missing, and that must be an error.
    has_server = {"KILEARN_URL", "KILEARN_KEY"} & os.environ.keys() or enclosing_connection(Path())
    if installed and (local or (may_be_local and not has_server)):
        return cast(Evaluator, installed.load()())
    return api_for_command()


def _evaluate_live(evaluator: Evaluator, name: str, timeout: float, as_json: bool) -> SkillResult:
    reply = evaluator.evaluate_skill(name)
    if reply.get("approval_required"):
        detail = f"This evaluation waits for a reviewer: {reply['url']}"
        result = SkillResult(name, ResultStatus.INCONCLUSIVE, detail)
    else:
        reply = evaluator.wait_for_evaluation(reply["id"], timeout)
        result = result_of(reply)
    if as_json:
        echo_json(reply)
    else:
        _echo_result(result)
    return result


def _evaluate_folder(
    evaluator: Evaluator, root: Path, timeout: float, as_json: bool
) -> Sequence[SkillResult]:
    if not root.is_dir():
        raise KilearnError(f"{root} is not a folder.")
    if not (folders := find_skill_folders(root.resolve())):
        raise KilearnError(f"There is no SKILL.md in {root} or under it.")
    results = []
    for result in evaluate_folders(evaluator, folders, timeout=timeout):
        results.append(result)
        if not as_json and result.status != ResultStatus.UNCHANGED:
            _echo_result(result)
            click.echo()
    if as_json:
        echo_json([result._asdict() for result in results])
    else:
        click.echo(reports.count_statuses(results))
    return results


def _echo_result(result: SkillResult) -> None:
    evaluation = result.evaluation
    if evaluation and evaluation["results"]:
        headings, *rows = reports.case_table(evaluation)
        echo_table([[heading.upper() for heading in headings], *rows])
        click.echo()
    version = f" v{evaluation['version']}" if evaluation and evaluation["version"] else ""
    lines = [f"{result.name}{version}: {reports.headline(result)}. {result.detail}"]
    lines += [f"Left out: {note}" for note in result.left_out]
    if evaluation:
        lines += [reports.describe_spending(evaluation), evaluation["url"]]
    for line in filter(None, lines):
        click.echo(printable(line))


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise KilearnError(f"Cannot write to {path}: {error.strerror}.") from None
