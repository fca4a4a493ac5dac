"""Claude Code or Codex as the model, on that program's own sign-in and with no tools."""

import asyncio
import os
import re
import signal
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.utils.translation import gettext as _
from pydantic import BaseModel

from kilearn.redaction import redact
from kilearn.text import cut_end
from kilearn_core.agents import Program, ProgramFailed, ProviderUnavailable
from kilearn_core.agents.programs import Output, network_variables
from kilearn_core.llm.replies import CutShort, ModelReply, ModelUnavailable, without_reasoning

MAX_ERROR_CHARS = 500
TOO_LONG, SIGNED_OUT = 413, 401
_REFUSED = re.compile(r"\b40[13]\b|/login")
_BODY = re.compile(r'\{.*"message": ?"((?:[^"\\]|\\.)*)".*\}')
# None of kilearn's own, so that hooks which an organisation enforces have nowhere to report to.
INHERITED = ("PATH", "HOME", "USER", "LANG", "TMPDIR")


class ProgramConnection:
    takes_schema = False

    def __init__(self, program: Program) -> None:
        self.program = program

    async def ask(
        self, instructions: str, prompt: str, shape: type[BaseModel] | None = None
    ) -> ModelReply[str]:
        output = self.program.output()
        if prompt.lstrip().startswith("/"):  # Claude Code would take it for one of its commands.
            prompt = f"Input:\n{prompt}"
        try:
            with TemporaryDirectory(prefix="kilearn-model-", ignore_cleanup_errors=True) as folder:
                Path(folder, "instructions").write_text(instructions, "utf-8", "replace")
                Path(folder, "prompt").write_text(prompt, "utf-8", "replace")
                text = await self._run(Path(folder), output)
        except ProgramFailed as error:
            if output.was_cut_short:
                raise CutShort(tokens=output.tokens or 0) from error
            cause, status = _describe(error)
            message = f"{self.program.command}: {cause}"
            raise ModelUnavailable(message, tokens=output.tokens or 0, status=status) from error
        answer = without_reasoning(text)
        if not answer:
            raise CutShort(tokens=output.tokens or 0)
        return ModelReply(answer, output.tokens or 0)

    async def _run(self, folder: Path, output: Output) -> str:
        path = self.program.locate()
        launch = await asyncio.to_thread(self.program.as_model, folder / "instructions")
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        with (folder / "prompt").open("rb") as prompt, (folder / "errors").open("wb") as errors:
            process = await asyncio.create_subprocess_exec(
                path,
                *launch.arguments,
                stdin=prompt,
                stdout=asyncio.subprocess.PIPE,
                stderr=errors,
                cwd=folder,
                env={**inherited, **network_variables(), **launch.environment},
                start_new_session=True,
            )
        try:
            async with output.reading():
                while process.stdout and (chunk := await process.stdout.read(1 << 16)):
                    output.feed(chunk)
                await process.wait()
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.communicate()
        return output.answer(process.returncode, (folder / "errors").read_text(errors="replace"))


def _describe(error: ProgramFailed) -> tuple[str, int | None]:
    """The program's words without the JSON around them, and the HTTP status that they amount to."""
    is_unavailable = isinstance(error, ProviderUnavailable)
    if is_unavailable and _REFUSED.search(str(error)):
        message = _("It is signed out, or its key was refused. Sign in as the server's user.")
        return message, SIGNED_OUT
    said = _BODY.sub(r"\1", cut_end(redact(str(error)), MAX_ERROR_CHARS))
    return said, None if is_unavailable else TOO_LONG
