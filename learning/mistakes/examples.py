"""The failing call and the working one, as a reviewer sees them side by side."""

from itertools import pairwise, takewhile

from learning.mistakes.calls import Call
from learning.mistakes.commands import CommandStep, steps_of
from learning.mistakes.parameters import call_text
from learning.mistakes.quoting import general_words, is_message, sanitize, shorten, without_root

MAX_LINE_CHARS = 200
MAX_OPENING_CHARS = 100
KEPT_CHARS = 40  # At each end of an opening that is cut.


def show_calls(
    failing: Call, working: Call | None, about: CommandStep | None, *, as_written: bool
) -> tuple[str, str]:
    """Each on one line. A long opening that they share is cut, so that the difference shows."""
    texts = [
        sanitize(_text(each, about, as_written)) if each else "" for each in (failing, working)
    ]
    pairs = zip(*map(str.split, texts), strict=False)
    shared = " ".join(word for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    if len(shared) > MAX_OPENING_CHARS and texts[0] != texts[1]:
        start, end = shared[:KEPT_CHARS].rpartition(" ")[0], shared[-KEPT_CHARS:].partition(" ")[2]
        texts = [f"{start} … {end}{text.removeprefix(shared)}" for text in texts]
    return shorten(texts[0], MAX_LINE_CHARS), shorten(texts[1], MAX_LINE_CHARS)


def _text(call: Call, about: CommandStep | None, as_written: bool) -> str:
    """A long command line is shown from the step `about`."""
    if not (steps := steps_of(call)):
        return call.fix or call_text(call)
    has_message = any(is_message(*pair, step) for step in steps for pair in pairwise(step.words))
    if as_written and not has_message and "body=" not in call.command:
        return without_root(call.command, call)
    alike = (step for step in steps if about and step.head == about.head)
    first = about if about in steps else next(alike, None)
    parts: list[str] = []
    cd = ""
    for step in steps:
        if step == first and len(" ".join(parts)) > MAX_OPENING_CHARS:
            parts = ["", "…"]
        if step.cd != cd:
            cd = step.cd
            parts += ["&&", "cd", "<root>" if step.folder == "." else without_root(cd, call)]
        parts += ["|" if step.reads_pipe else "&&", *step.variables, *general_words(step, call)]
    return " ".join(parts[1:])
