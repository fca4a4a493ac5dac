"""A section waits until a second session teaches it. One session is not enough for a skill."""

from django.db.models import Q, QuerySet
from rapidfuzz import fuzz, utils

from learning.transcripts.models import Transcript
from skills.automation.learner import sections
from skills.automation.learner.prompts import LearnedSection
from skills.models import Evidence
from skills.models.learner import FirstSighting
from skills.vocabulary import EvidenceKind

MAX_COMPARED = 1000
# Out of 100. Sections that the model gave one name need to be less alike.
MIN_SIMILARITY = 75
MIN_SIMILARITY_OF_NAMESAKES = 55


def shown_sightings(transcript: Transcript) -> list[LearnedSection]:
    """Those that the model may read: not another key's, whose words nobody has reviewed."""
    own = Q(transcript__key=transcript.key_id) if transcript.key_id else Q()
    return [LearnedSection(**each.section) for each in _latest(transcript.project_id, own)]


def find_first_sighting(section: LearnedSection, project_id: int) -> FirstSighting | None:
    name, text = sections.skill_name(section), _words_of(section)
    best, match = 0.0, None
    for sighting in _latest(project_id, Q()):
        other = LearnedSection(**sighting.section)
        is_namesake = sections.skill_name(other) == name
        least = MIN_SIMILARITY_OF_NAMESAKES if is_namesake else MIN_SIMILARITY
        if (score := fuzz.token_sort_ratio(text, _words_of(other), score_cutoff=least)) > best:
            best, match = score, sighting
    return match


def keep_first_sighting(
    section: LearnedSection, evidence: Evidence, transcript: Transcript
) -> None:
    FirstSighting.objects.create(
        project_id=transcript.project_id,
        transcript=transcript,
        section=section.model_dump(exclude={"lines"}),
        url=evidence.url,
        excerpt=evidence.excerpt,
    )


def evidence_of(sighting: FirstSighting) -> Evidence:
    return Evidence(
        kind=EvidenceKind.TRANSCRIPT,
        reference=str(sighting.transcript_id),
        url=sighting.url,
        excerpt=sighting.excerpt,
    )


def _latest(project_id: int, condition: Q) -> QuerySet[FirstSighting]:
    sightings = FirstSighting.objects.filter(condition, project=project_id)
    return sightings.order_by("-pk")[:MAX_COMPARED]


def _words_of(section: LearnedSection) -> str:
    return str(utils.default_process(f"{section.condition} {section.action}"))
