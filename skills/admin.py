"""All of it is read-only: an edit here would be a way round the gate."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from kilearn_core.web.admin import ReadOnlyAdmin
from skills.models import Evidence, Folder, Proposal, Release, Skill, Version
from skills.models.canaries import Canary
from skills.models.drafts import Briefing, Search, Suggestion
from skills.models.evaluations import CaseResult, Evaluation, Trial
from skills.models.learner import Bookmark, Correction, FirstSighting, LearnerRun, ProposedSection


@admin.register(Skill)
class SkillAdmin(ReadOnlyAdmin):
    list_display = [
        "name",
        "live",
        "canary",
        "last_evaluation_score",
        "deprecated_at",
        "deleted_at",
    ]
    list_filter = [
        "is_limited",
        ("deprecated_at", admin.EmptyFieldListFilter),
        ("deleted_at", admin.EmptyFieldListFilter),
    ]
    list_select_related = ["live", "canary"]
    ordering = ["name"]
    search_fields = ["name"]


@admin.register(Version)
class VersionAdmin(ReadOnlyAdmin):
    list_display = ["name", "number", "author_name", "created_at", "released_at"]
    list_filter = ["author_kind", ("number", admin.EmptyFieldListFilter)]
    search_fields = ["name"]


@admin.register(Folder)
class FolderAdmin(ReadOnlyAdmin):
    exclude = ["files_json"]
    list_display = ["digest", "file_count", "size"]
    search_fields = ["digest__startswith"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Folder]:
        return super().get_queryset(request).defer("files_json")


@admin.register(Proposal)
class ProposalAdmin(ReadOnlyAdmin):
    list_display = ["id", "action", "name", "stage", "verdict", "author_name", "created_at"]
    list_filter = ["stage", "action", "origin"]
    search_fields = ["name", "author_name"]


@admin.register(Evidence)
class EvidenceAdmin(ReadOnlyAdmin):
    list_display = ["id", "proposal", "kind", "reference"]
    list_filter = ["kind"]
    list_select_related = ["proposal"]
    search_fields = ["proposal__name", "reference__exact"]


@admin.register(Release)
class ReleaseAdmin(ReadOnlyAdmin):
    list_display = ["version", "previous", "action", "author_name", "created_at"]
    list_filter = ["action"]
    list_select_related = ["version", "previous"]
    search_fields = ["skill__name"]


@admin.register(Evaluation)
class EvaluationAdmin(ReadOnlyAdmin):
    """Read-only, since a result can let a change go live."""

    list_display = ["id", "name", "status", "verdict", "score", "author_name", "created_at"]
    list_filter = ["status", "verdict", "runner"]
    search_fields = ["name"]


@admin.register(CaseResult)
class CaseResultAdmin(ReadOnlyAdmin):
    list_display = ["id", "evaluation", "arm", "position", "number", "reason", "seconds"]
    list_filter = ["arm", "reason"]
    list_select_related = ["evaluation"]
    search_fields = ["evaluation__name__exact"]


@admin.register(Briefing)
class BriefingAdmin(ReadOnlyAdmin):
    list_display = ["proposal", "model", "tokens"]
    list_select_related = ["proposal"]
    search_fields = ["proposal__name"]


@admin.register(Search)
class SearchAdmin(ReadOnlyAdmin):
    list_display = ["proposal", "runs", "cost", "ending", "is_confirmed"]
    list_select_related = ["proposal"]
    search_fields = ["proposal__name"]


@admin.register(Trial)
class TrialAdmin(ReadOnlyAdmin):
    list_display = ["id", "version", "author_name", "created_at"]
    list_select_related = ["version"]
    search_fields = ["version__name"]


@admin.register(Suggestion)
class SuggestionAdmin(ReadOnlyAdmin):
    list_display = ["id", "skill", "state", "author_name", "created_at"]
    list_filter = ["state"]
    list_select_related = ["skill"]
    search_fields = ["skill__name"]


@admin.register(Canary)
class CanaryAdmin(ReadOnlyAdmin):
    list_display = ["candidate", "share", "author_name", "started_at", "ending", "ended_at"]
    list_filter = ["ending"]
    list_select_related = ["candidate"]
    search_fields = ["skill__name"]


@admin.register(LearnerRun)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "project", "task", "outcome", "tokens"]
    list_filter = ["project", "outcome"]
    list_select_related = ["project"]
    search_fields = ["transcript__name__exact"]


@admin.register(Correction, FirstSighting)
class WaitingRuleAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "project"]
    list_filter = ["project"]
    list_select_related = ["project"]
    search_fields = ["project__name"]


@admin.register(Bookmark)
class BookmarkAdmin(ReadOnlyAdmin):
    list_display = ["transcript", "messages_seen", "read_by_model", "resume_at"]
    search_fields = ["transcript__name__exact"]


@admin.register(ProposedSection)
class ProposedLessonAdmin(ReadOnlyAdmin):
    list_display = ["digest", "proposal"]
    search_fields = ["proposal__name"]
