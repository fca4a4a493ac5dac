"""The ways to wrap an agent's code in a logged run, and the capture of what it prints."""

import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from kilearn.redaction import redact
from kilearn.workflow.events import CRASH_PHASE
from kilearn.workflow.logger import Phase, WorkflowLogger, current_span

MAX_CRASH_CHARS = 500
MAX_STREAM_EVENTS = 4000


@contextmanager
def logged_main(
    agent: str, workflow: str = "", *, capture_streams: bool = True, **options: Any
) -> Iterator[WorkflowLogger]:
    """Log a run, and always end it with a summary. `options` go to `WorkflowLogger`."""
    logger = WorkflowLogger(agent, workflow, **options)
    try:
        with capturing_streams(logger) if capture_streams else nullcontext():
            yield logger
    except BaseException as error:
        if _is_fault(error):
            crash = Phase(CRASH_PHASE)
            crash.add_error(redact(str(error))[:MAX_CRASH_CHARS], error_type=type(error).__name__)
            logger.end_phase(crash)
        raise
    finally:
        logger.finish()


@contextmanager
def phase_scope(
    logger: WorkflowLogger, phase_name: str, inputs: dict[str, Any] | None = None
) -> Iterator[Phase]:
    """Log a phase. An exception, which is raised again, or any added error makes it fail."""
    phase = Phase(phase_name, inputs)
    span_id = logger.log_span("PHASE_START", {"phase_name": phase_name})
    outside = current_span.set(span_id)
    try:
        yield phase
    except BaseException as error:
        if _is_fault(error):
            phase.add_error(str(error), error_type=type(error).__name__)
        raise
    finally:
        current_span.reset(outside)
        logger.end_phase(phase, span_id)


def run_logged_main(
    agent: str,
    workflow: str,
    main_func: Callable[[], int | None],
    *,
    phase_name: str = "RUN",
    argv: Sequence[str] | None = None,
    **options: Any,
) -> int:
    """Run `main_func` as one phase, and return its exit code: None and True are 0, False is 1."""
    with _run_as_one_phase(agent, workflow, phase_name, argv=argv, **options) as phase:
        phase.set_output("exit_code", _exit_code(main_func()))
    return int(phase.outputs["exit_code"])


async def run_logged_main_async(
    agent: str,
    workflow: str,
    main_func: Callable[[], Awaitable[int | None]],
    *,
    phase_name: str = "RUN",
    argv: Sequence[str] | None = None,
    **options: Any,
) -> int:
    with _run_as_one_phase(agent, workflow, phase_name, argv=argv, **options) as phase:
        phase.set_output("exit_code", _exit_code(await main_func()))
    return int(phase.outputs["exit_code"])


class Tee:
    """Passes text on to a stream, and logs it a whole line at a time."""

    def __init__(self, name: str, stream: TextIO | None, logger: WorkflowLogger) -> None:
        self._name = name
        self._stream = stream  # None under pythonw.
        self._logger = logger
        self._unfinished: list[str] = []
        self._is_capturing = True

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        if self._stream:
            self._stream.write(text)
        if self._is_capturing:
            self._unfinished.append(text)
            if "\n" in text:
                lines, _, rest = "".join(self._unfinished).rpartition("\n")
                self._unfinished = [rest]
                self._log(lines)
        return len(text)

    def flush(self) -> None:
        if self._stream:
            self._stream.flush()

    def stop(self) -> None:
        if self._is_capturing:
            self._log("".join(self._unfinished))
        self._is_capturing = False

    def _log(self, text: str) -> None:
        # Redacted before it is split, since a private key spans lines.
        for line in filter(str.strip, redact(text).splitlines()):
            if self._logger.stream_events >= MAX_STREAM_EVENTS:
                self._is_capturing = False
                notice = {"stream": self._name, "reason": "limit", "limit": MAX_STREAM_EVENTS}
                self._logger.log("STREAM_OUTPUT_DROPPED", notice)
                return
            self._logger.stream_events += 1
            self._logger.log("STREAM_OUTPUT", {"stream": self._name, "text": line})


@contextmanager
def capturing_streams(logger: WorkflowLogger) -> Iterator[None]:
    out, err = Tee("stdout", sys.stdout, logger), Tee("stderr", sys.stderr, logger)
    logger.log("STREAM_CAPTURE_STARTED", {"max_stream_events": MAX_STREAM_EVENTS})
    try:
        with redirect_stdout(cast(TextIO, out)), redirect_stderr(cast(TextIO, err)):
            yield
    finally:
        out.stop()
        err.stop()
        logger.log("STREAM_CAPTURE_STOPPED", {"captured_stream_events": logger.stream_events})


@contextmanager
def _run_as_one_phase(
    agent: str, workflow: str, phase_name: str, **options: Any
) -> Iterator[Phase]:
    with logged_main(agent, workflow, **options) as logger:
        with phase_scope(logger, phase_name) as phase:
            try:
                yield phase
            except SystemExit as request:
                phase.set_output("exit_code", _exit_code(request.code))
            if code := phase.outputs["exit_code"]:
                phase.add_error(f"Exit code {code}", error_type="NonZeroExit")
        check = logger.record_verification(checks=[{"name": "exit_code_zero", "pass": not code}])
        logger.claim(f"Exit code {code}", evidence_refs=[check], claimed_success=not code)


def _exit_code(result: object) -> int:
    if result is None or result is True:
        return 0
    return result if isinstance(result, int) and result is not False else 1


def _is_fault(error: BaseException) -> bool:
    return not (isinstance(error, SystemExit) and not error.code)
