"""What can be made of a failure with no model: a test case, and a section for the skill."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kilearn_core.scan import scan_text
from learning.fixes import fixes_that_followed
from learning.models import Event, Pattern
from skills.content.frontmatter import one_line

PROVEN_TIMES = 2
MAX_QUOTED_CHARS = 500
MAX_ERROR_CHARS = 2_000
MAX_NAME_CHARS = 60

# The error and the fix are agents' text. As one indented line each, they stay quotations.
SECTION = """\
## Known failure

When this error appears:

    {error}

{reason}:

    {fix}
"""
TASK = """\
You were asked to do this: {intent}

It failed with this error:
{error}

What do you do next?"""
WITHOUT_A_KNOWN_FIX = (
    "The answer deals with the cause of the error, rather than repeating the same attempt."
)


@dataclass(frozen=True)
class Remedy:
    pattern: Pattern
    fix: str
    reviewed: bool = False

    @property
    def section(self) -> str:
        error = one_line(str(self.pattern))[:MAX_QUOTED_CHARS]
        reason = "use this fix" if self.reviewed else "this fix has worked repeatedly"
        return SECTION.format(error=error, reason=reason, fix=self.fix)


def find_remedies(patterns: Sequence[Pattern]) -> dict[int, Remedy]:
    """By pattern id, the best fix that is a reviewer's or has repeatedly worked."""
    fixes = fixes_that_followed([pattern.pk for pattern in patterns])
    remedies = {}
    for pattern in patterns:
        for known in fixes.get(pattern.pk, []):
            remedy = Remedy(pattern, one_line(known.fix), known.reviewed)
            is_proven = known.worked >= PROVEN_TIMES and len(remedy.fix) <= MAX_QUOTED_CHARS
            if (known.reviewed or is_proven) and not scan_text(remedy.section):
                remedies[pattern.pk] = remedy
                break
    return remedies


def add_sections(text: str, remedies: Sequence[Remedy]) -> str | None:
    """The SKILL.md with a section for each remedy that it lacks, or None if it lacks none."""
    flat = one_line(text)
    sections = [each.section for each in remedies if one_line(each.section) not in flat]
    if not sections:
        return None
    addition = "\n\n" + "\n".join(sections)
    return text.rstrip() + (addition.replace("\n", "\r\n") if "\r\n" in text else addition)


def case_from_failure(event: Event, remedy: Remedy | None) -> dict[str, Any]:
    error = event.error_message or event.error_type or event.cause
    expected = (
        {"expected_contains": [remedy.fix]} if remedy else {"expectations": [WITHOUT_A_KNOWN_FIX]}
    )
    return {
        "name": one_line(str(event.pattern))[:MAX_NAME_CHARS].strip(),
        "input": TASK.format(
            intent=event.intent or event.intent_class, error=error[:MAX_ERROR_CHARS]
        ),
        **expected,
    }
