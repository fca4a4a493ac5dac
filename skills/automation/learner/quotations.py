"""The lines of a transcript that a proposal shows as its evidence."""

from collections.abc import Sequence

from django.utils.translation import gettext_noop

from approvals.vocabulary import Phrase
from learning.transcripts.models import Transcript, message_url
from skills.automation.learner.excerpt import ExcerptLine
from skills.models import Evidence
from skills.vocabulary import EvidenceKind

ERASED = gettext_noop("An admin has deleted this transcript.")


def quote_lines(transcript: Transcript, lines: Sequence[ExcerptLine]) -> Evidence:
    return Evidence(
        kind=EvidenceKind.TRANSCRIPT,
        reference=str(transcript.pk),
        url=message_url(transcript.pk, lines[0].position),
        excerpt="\n".join(map(str, lines)),
    )


def erase_quotations(transcript: Transcript) -> None:
    quotations = Evidence.objects.filter(kind=EvidenceKind.TRANSCRIPT, reference=str(transcript.pk))
    quotations.update(url="", excerpt="", summary=Phrase(ERASED).to_json())
