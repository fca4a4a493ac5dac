"""Counts the findings in failed calls' output that the learner's excerpts leave out.

python -m benchmarks.excerpts LOGS
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchmarks.causes import imported

if TYPE_CHECKING:
    from learning.transcripts.models import Message

END_CHARS = 90  # A longer finding counts as kept if both of its ends are.


@click.command()
@click.argument("logs", type=click.Path(exists=True, path_type=Path))
def main(logs: Path) -> None:
    with imported(logs):
        from learning.transcripts.models import Transcript
        from skills.automation.learner.schedule import MAX_MESSAGES_A_RUN

        kept: list[bool] = []
        for transcript in Transcript.objects.all():
            messages = list(transcript.messages.order_by("position"))
            for start in range(0, len(messages), MAX_MESSAGES_A_RUN):
                kept += check_findings(messages[start : start + MAX_MESSAGES_A_RUN])
    click.echo(f"{kept.count(False):,} of {len(kept):,} findings are cut.")


def check_findings(messages: Sequence["Message"]) -> Iterator[bool]:
    """For each finding in a whole output, whether the run's excerpt holds its line."""
    from learning.diagnostics import CallContext, find_diagnostics
    from learning.transcripts.messages import results_of
    from skills.automation.learner.excerpt import choose_lines

    lines = choose_lines(messages)
    for message in messages:
        shown = " ".join(line.text for line in lines if line.position == message.position)
        outputs = {result.call_id: result.text for result in results_of(message.body)}
        for call in message.finished_calls:
            if call.failed and call.tool != "Skill":  # The learner never reads that tool.
                output = outputs.get(call.call_id, call.error)
                for finding in find_diagnostics(output, CallContext(call.tool, call.command)):
                    line = " ".join(finding.line.split())
                    yield line[:END_CHARS] in shown and line[-END_CHARS:] in shown


if __name__ == "__main__":
    main()
