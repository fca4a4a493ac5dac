from django.urls import path

from skills.views import (
    actions,
    activity,
    automation,
    browsing,
    canaries,
    drafts,
    editing,
    evaluations,
    lessons,
    library,
    review,
)
from skills.views.cases import trials

app_name = "skills"
urlpatterns = [
    path("skills/", library.library, name="library"),
    # No skill is named "-".
    path("skills/-/new/", editing.new, name="new"),
    path("skills/-/generate/", editing.generate, name="generate"),
    path("skills/-/unmanaged/", activity.unmanaged, name="unmanaged"),
    path("skills/-/files/<int:version_id>/", browsing.file, name="file"),
    path("skills/-/trials/<uuid:trial_id>/", trials.follow, name="trial"),
    path("skills/<str:name>/", browsing.detail, name="detail"),
    path("skills/<str:name>/versions/", browsing.versions, name="versions"),
    path("skills/<str:name>/versions/<int:number>/", browsing.version, name="version"),
    path("skills/<str:name>/compare/", browsing.compare, name="compare"),
    path("skills/<str:name>/tests/", browsing.tests, name="tests"),
    path("skills/<str:name>/tests/edit/", editing.edit_tests, name="edit_tests"),
    path("skills/<str:name>/edit/", editing.edit, name="edit"),
    path("skills/<str:name>/correct/", actions.correct, name="correct"),
    path("skills/<str:name>/settings/", actions.settings, name="settings"),
    path("skills/<str:name>/actions/<slug:action>/", actions.act, name="act"),
    path("approvals/<int:approval_id>/edit/", review.edit_and_approve, name="edit_and_approve"),
    path("approvals/<int:approval_id>/propose-again/", review.propose_again, name="propose_again"),
    path("skills/<str:name>/draft-tests/", automation.draft_tests, name="draft_tests"),
    path("suggestions/<int:suggestion_id>/", automation.review_suggestion, name="suggestion"),
    path("suggestions/<int:suggestion_id>/try/", automation.try_held, name="try_held_tests"),
    path("drafts/<int:proposal_id>/", drafts.follow, name="follow_draft"),
    path("drafts/<int:proposal_id>/stop/", drafts.stop, name="stop_draft"),
    path("evaluations/<int:evaluation_id>/", evaluations.detail, name="evaluation"),
    path("evaluations/<int:evaluation_id>/start/", evaluations.start_again, name="evaluate_again"),
    path(
        "evaluations/<int:evaluation_id>/cases/<int:position>/",
        evaluations.case_runs,
        name="case_runs",
    ),
    path(
        "evaluations/skills/<str:name>/", evaluations.refresh_skill_panel, name="skill_evaluations"
    ),
    path("evaluations/skills/<str:name>/start/", evaluations.start, name="evaluate"),
    path(
        "evaluations/proposals/<int:proposal_id>/",
        evaluations.refresh_proposal_panel,
        name="proposal_evaluation",
    ),
    path(
        "evaluations/proposals/<int:proposal_id>/start/",
        evaluations.start_for_proposal,
        name="evaluate_proposal",
    ),
    path("lessons/<int:pk>/skill/", lessons.add_to_skill, name="add_lesson"),
    path("memory/learner/", automation.learner_runs, name="learner"),
    path("memory/learner/backlog/", automation.read_earlier_transcripts, name="read_backlog"),
    path("patterns/<int:pattern_id>/test-case/", automation.make_case, name="make_case"),
    path(
        "lessons/<int:lesson_id>/test-case/",
        automation.make_case_from_lesson,
        name="case_from_lesson",
    ),
    path("patterns/<int:pattern_id>/fix/", automation.draft_fix, name="draft_fix"),
    path("canaries/<int:canary_id>/", canaries.figures, name="canary"),
    path(
        "canaries/<int:canary_id>/promote/", canaries.end, {"promote": True}, name="promote_canary"
    ),
    path(
        "canaries/<int:canary_id>/withdraw/",
        canaries.end,
        {"promote": False},
        name="withdraw_canary",
    ),
]
