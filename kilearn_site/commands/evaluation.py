"""`kilearn eval` on the server's own machine, where it needs neither a running server nor a key."""

import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import click

from kilearn.api import POLL_SECONDS, Document
from kilearn.errors import Refused, TimedOut
from kilearn_site.commands.common import one_line_errors, start_django


class LocalEvaluator:
    """Answers as the API would, acting as the operator, with this shell's settings."""

    def __init__(self) -> None:
        start_django()
        from skills.evaluation.runners import missing_sandbox

        if advice := missing_sandbox():
            click.echo(f"There is no sandbox, so tests run with your rights. {advice}", err=True)

    def list_skills(self) -> Iterator[Document]:
        from skills.models import Skill

        live = Skill.objects.offered().values_list("name", "live__folder", "live__executable")
        for name, digest, executable in live:
            yield {"name": name, "digest": digest, "executable": executable}

    def get_changes(self, name: str) -> Document:
        from kilearn_core.auth.actors import OPERATOR
        from skills.api.changes import changes_of
        from skills.queries import get_skill

        with _refusals():
            return changes_of(get_skill(name, actor=OPERATOR, deleted=True)).model_dump()

    def get_folder(self, name: str, version: int) -> Document:
        from skills.api.changes import folder_of
        from skills.models import Version

        return folder_of(Version.objects.get(skill__name=name, number=version)).model_dump()

    def evaluate_skill(self, name: str) -> Document:
        from approvals.errors import ApprovalRequired
        from kilearn_core.auth.actors import OPERATOR
        from kilearn_core.web.links import absolute_url
        from skills.queries import get_skill
        from skills.services import evaluate_skill

        with _refusals():
            try:
                evaluation = evaluate_skill(actor=OPERATOR, skill=get_skill(name, actor=OPERATOR))
            except ApprovalRequired as waiting:
                url = absolute_url(waiting.request.get_absolute_url())
                return {"approval_required": True, "url": url}
        return self._run(evaluation.pk)

    def evaluate_candidate(
        self, files: Mapping[str, bytes], *, name: str, executable: Sequence[str] | None
    ) -> Document:
        from kilearn_core.auth.actors import OPERATOR
        from skills.dry_runs import start_dry_run

        with _refusals():
            evaluation = start_dry_run(
                actor=OPERATOR, files=files, name=name, executable=executable
            )
        return self._run(evaluation.pk) if evaluation else {"unchanged": True}

    def wait_for_evaluation(self, evaluation_id: int, timeout: float) -> Document:
        """There is a wait only if a server's worker took the job first, or an attempt failed."""
        deadline = time.monotonic() + timeout
        while (evaluation := self._run(evaluation_id))["finished_at"] is None:
            if time.monotonic() > deadline:
                raise TimedOut(f"Evaluation {evaluation_id} has not ended after {timeout:g} s.")
            time.sleep(POLL_SECONDS)
        return evaluation

    def _run(self, evaluation_id: int) -> Document:
        from kilearn_core.jobs import run_job
        from kilearn_core.models import Job
        from kilearn_core.web.links import absolute_url
        from skills.api.evaluations import EvaluationOut
        from skills.evaluation.queries import EvaluationReport
        from skills.jobs import run_evaluation
        from skills.models.evaluations import Evaluation

        with one_line_errors(), _ending_on_interrupt():
            jobs = Job.objects.due().filter(name=run_evaluation.name)
            for job in jobs.filter(arguments__evaluation_id=evaluation_id):
                run_job(job.pk)
            evaluation = Evaluation.objects.get(pk=evaluation_id)
            url = absolute_url(evaluation.get_absolute_url())
            return EvaluationOut.of(EvaluationReport(evaluation), url=url).model_dump(mode="json")


@contextmanager
def _ending_on_interrupt() -> Iterator[None]:
    """KeyboardInterrupt would wait for the runs' thread. Agents end when this process does."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def _refusals() -> Iterator[None]:
    from kilearn_core.errors import Refusal

    with one_line_errors():
        try:
            yield
        except Refusal as refusal:
            raise Refused(str(refusal), refusal.status, {}) from None
