"""Claude Code or Codex as the model, on that program's own sign-in and with no tools."""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from kilearn.redaction import redact
from kilearn.text import cut_end
from kilearn_core.agents import Program, ProgramFailed, ProviderTrouble
from kilearn_core.agents.programs import Output, network_variables
from kilearn_core.llm.replies import CutShort, ModelReply, ModelUnavailable, without_reasoning

MAX_ERROR_CHARS = 500
TOO_LONG = 413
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
            raise ModelUnavailable(
                f"{self.program.command}: {cut_end(redact(str(error)), MAX_ERROR_CHARS)}",
                tokens=output.tokens or 0,
                status=None if isinstance(error, ProviderTrouble) else TOO_LONG,
            ) from error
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
