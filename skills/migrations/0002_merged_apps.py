"""The tables that 0.1.0 made in four apps of their own."""

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    replaces = [
        ("drafting", "0001_initial"),
        ("evaluation", "0001_initial"),
        ("learner", "0001_initial"),
        ("rollout", "0001_initial"),
    ]

    dependencies = [
        ("kilearn_core", "0001_initial"),
        ("skills", "0001_initial"),
        ("transcripts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Bookmark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "messages_seen",
                    models.PositiveIntegerField(default=0, verbose_name="messages seen"),
                ),
                ("turns_seen", models.PositiveIntegerField(default=0, verbose_name="turns seen")),
                (
                    "read_by_model",
                    models.PositiveIntegerField(
                        default=0, verbose_name="messages read by the model"
                    ),
                ),
                (
                    "resume_at",
                    models.DateTimeField(
                        blank=True, db_index=True, null=True, verbose_name="resumes"
                    ),
                ),
                (
                    "transcript",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bookmark",
                        to="transcripts.transcript",
                        verbose_name="transcript",
                    ),
                ),
            ],
            options={
                "db_table": "learner_bookmark",
                "verbose_name": "bookmark",
                "verbose_name_plural": "bookmarks",
            },
        ),
        migrations.CreateModel(
            name="Briefing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(max_length=200, verbose_name="model")),
                (
                    "shown_cases",
                    models.JSONField(
                        blank=True, default=list, verbose_name="keys of the cases shown"
                    ),
                ),
                ("tokens", models.PositiveIntegerField(verbose_name="tokens")),
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="briefing",
                        to="skills.proposal",
                        verbose_name="proposal",
                    ),
                ),
            ],
            options={
                "db_table": "drafting_briefing",
                "verbose_name": "briefing",
                "verbose_name_plural": "briefings",
            },
        ),
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "author_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("maintainer", "Maintainer key"),
                            ("agent", "Agent key"),
                            ("operator", "Operator"),
                            ("system", "kilearn"),
                        ],
                        max_length=10,
                        verbose_name="kind of author",
                    ),
                ),
                ("author_name", models.CharField(max_length=150, verbose_name="author")),
                ("name", models.CharField(max_length=200, verbose_name="skill")),
                ("cases", models.JSONField(default=list, verbose_name="cases")),
                (
                    "left_out",
                    models.JSONField(blank=True, default=list, verbose_name="cases left out"),
                ),
                ("threshold", models.FloatField(default=1.0, verbose_name="pass threshold")),
                (
                    "runner",
                    models.CharField(
                        choices=[
                            ("url", "the agent at KILEARN_AGENT_URL"),
                            ("command", "the agent of KILEARN_AGENT_COMMAND"),
                            ("model", "the model of KILEARN_MODEL"),
                        ],
                        max_length=10,
                        verbose_name="run on",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("passed", "Passed"),
                            ("failed", "Failed"),
                            ("inconclusive", "Inconclusive"),
                        ],
                        default="queued",
                        max_length=12,
                        verbose_name="status",
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("", "Does not apply"),
                            ("not_evaluated", "Not evaluated"),
                            ("untested", "No tests"),
                            ("running", "Evaluating"),
                            ("helps", "Helps"),
                            ("passed", "Passed"),
                            ("unchanged", "No difference"),
                            ("regresses", "Regresses"),
                            ("failed", "Failed"),
                            ("inconclusive", "Inconclusive"),
                        ],
                        default="running",
                        max_length=15,
                        verbose_name="verdict",
                    ),
                ),
                (
                    "obstacle",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("no_cases", "There are no tests, so nothing was run."),
                            (
                                "no_runner",
                                "The agent or model that it was queued for is no longer configured.",
                            ),
                            (
                                "unavailable",
                                "The agent or the judge was unavailable, so this says nothing about the skill.",
                            ),
                            ("closed", "The proposal was closed before its turn came."),
                            (
                                "broken",
                                "The evaluation itself failed. The server's log has the cause.",
                            ),
                        ],
                        max_length=12,
                        verbose_name="obstacle",
                    ),
                ),
                ("score", models.FloatField(blank=True, null=True, verbose_name="score")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "finished_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="finished"),
                ),
                (
                    "author_key",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="kilearn_core.apikey",
                        verbose_name="author's key",
                    ),
                ),
                (
                    "author_user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="author's account",
                    ),
                ),
                (
                    "base",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="skills.version",
                        verbose_name="base version",
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evaluations",
                        to="skills.proposal",
                        verbose_name="proposal",
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evaluations",
                        to="skills.skill",
                        verbose_name="skill",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evaluations",
                        to="skills.version",
                        verbose_name="version",
                    ),
                ),
            ],
            options={
                "db_table": "evaluation_evaluation",
                "verbose_name": "evaluation",
                "verbose_name_plural": "evaluations",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="ProposedLesson",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(db_index=True, max_length=64, verbose_name="digest")),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lessons",
                        to="skills.proposal",
                        verbose_name="proposal",
                    ),
                ),
            ],
            options={
                "db_table": "learner_proposedlesson",
                "verbose_name": "proposed lesson",
                "verbose_name_plural": "proposed lessons",
            },
        ),
        migrations.CreateModel(
            name="Suggestion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "author_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("maintainer", "Maintainer key"),
                            ("agent", "Agent key"),
                            ("operator", "Operator"),
                            ("system", "kilearn"),
                        ],
                        max_length=10,
                        verbose_name="kind of author",
                    ),
                ),
                ("author_name", models.CharField(max_length=150, verbose_name="author")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("drafting", "Being drafted"),
                            ("ready", "Ready for review"),
                            ("failed", "Failed"),
                            ("accepted", "Accepted"),
                        ],
                        default="drafting",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("cases", models.JSONField(blank=True, default=list, verbose_name="cases")),
                (
                    "failure_url",
                    models.TextField(blank=True, verbose_name="the failure that it was made from"),
                ),
                ("problem", models.JSONField(blank=True, null=True, verbose_name="why it failed")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "author_key",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="kilearn_core.apikey",
                        verbose_name="author's key",
                    ),
                ),
                (
                    "author_user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="author's account",
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="suggestions",
                        to="skills.skill",
                        verbose_name="skill",
                    ),
                ),
            ],
            options={
                "db_table": "drafting_suggestion",
                "verbose_name": "suggestion of tests",
                "verbose_name_plural": "suggestions of tests",
            },
        ),
        migrations.CreateModel(
            name="Canary",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "author_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("maintainer", "Maintainer key"),
                            ("agent", "Agent key"),
                            ("operator", "Operator"),
                            ("system", "kilearn"),
                        ],
                        max_length=10,
                        verbose_name="kind of author",
                    ),
                ),
                ("author_name", models.CharField(max_length=150, verbose_name="author")),
                ("share", models.PositiveSmallIntegerField(verbose_name="share in percent")),
                (
                    "started_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="started"),
                ),
                ("earlier_uses", models.PositiveIntegerField(verbose_name="earlier uses")),
                (
                    "earlier_successes",
                    models.PositiveIntegerField(verbose_name="earlier successes"),
                ),
                (
                    "stalled_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="handed to a person"),
                ),
                ("ended_at", models.DateTimeField(blank=True, null=True, verbose_name="ended")),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("proved_sound", "Promoted: it proved sound"),
                            ("proved_worse", "Withdrawn: it proved worse"),
                            ("promoted", "Promoted by a reviewer"),
                            ("withdrawn", "Withdrawn by a reviewer"),
                            ("interrupted", "Ended by another change to the skill"),
                        ],
                        max_length=15,
                        verbose_name="ending",
                    ),
                ),
                ("ended_by", models.CharField(blank=True, max_length=150, verbose_name="ended by")),
                (
                    "control_uses",
                    models.PositiveIntegerField(default=0, verbose_name="control's uses"),
                ),
                (
                    "control_successes",
                    models.PositiveIntegerField(default=0, verbose_name="control's successes"),
                ),
                (
                    "candidate_uses",
                    models.PositiveIntegerField(default=0, verbose_name="candidate's uses"),
                ),
                (
                    "candidate_successes",
                    models.PositiveIntegerField(default=0, verbose_name="candidate's successes"),
                ),
                (
                    "author_key",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="kilearn_core.apikey",
                        verbose_name="author's key",
                    ),
                ),
                (
                    "author_user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="author's account",
                    ),
                ),
                (
                    "candidate",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="trial",
                        to="skills.version",
                        verbose_name="candidate",
                    ),
                ),
                (
                    "control",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="skills.version",
                        verbose_name="control",
                    ),
                ),
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="canary",
                        to="skills.proposal",
                        verbose_name="proposal",
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="canaries",
                        to="skills.skill",
                        verbose_name="skill",
                    ),
                ),
            ],
            options={
                "db_table": "rollout_canary",
                "verbose_name": "canary",
                "verbose_name_plural": "canaries",
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("ended_at", None)),
                        fields=("skill",),
                        name="one_running_canary",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="CaseResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "arm",
                    models.CharField(
                        choices=[
                            ("subject", "Candidate"),
                            ("live", "Live"),
                            ("no_skill", "No skill"),
                        ],
                        max_length=10,
                        verbose_name="arm",
                    ),
                ),
                ("position", models.PositiveIntegerField(verbose_name="case number")),
                ("reached", models.BooleanField(default=True, verbose_name="reached")),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("missing_text", "The answer does not contain %(detail)s."),
                            ("low_confidence", "The confidence is too low: %(detail)s."),
                            (
                                "no_confidence",
                                "The agent gave no confidence; %(detail)s is needed.",
                            ),
                            ("wrong_mode", "The mode is not the expected one: %(detail)s."),
                            ("unmet", "The model judged this expectation unmet: %(detail)s"),
                            (
                                "case_limit",
                                "No answer came within the %(detail)s s that a test may take.",
                            ),
                            ("total_limit", "The %(detail)s s that all tests may take ran out."),
                            ("crashed", "The agent failed on this test: %(detail)s"),
                            ("runner_down", "The agent could not be reached: %(detail)s"),
                            ("no_judge", "Only a model can judge this test. Set KILEARN_MODEL."),
                            ("judge_failed", "The model that judges this test failed: %(detail)s"),
                        ],
                        max_length=15,
                        verbose_name="reason",
                    ),
                ),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("answer", models.TextField(blank=True, verbose_name="answer")),
                ("seconds", models.FloatField(default=0.0, verbose_name="seconds")),
                (
                    "evaluation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="skills.evaluation",
                        verbose_name="evaluation",
                    ),
                ),
            ],
            options={
                "db_table": "evaluation_caseresult",
                "verbose_name": "case result",
                "verbose_name_plural": "case results",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("evaluation", "arm", "position"), name="one_result_per_case_and_arm"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.PositiveIntegerField(verbose_name="first message")),
                ("stop", models.PositiveIntegerField(verbose_name="up to message")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("read", "Read by the model"),
                            ("no_model", "No model: corrected commands only"),
                            ("nothing_new", "Skipped: nothing to learn from"),
                            ("ceiling", "Skipped: 80 percent of the daily token ceiling is spent"),
                            ("unavailable", "Put off: the model gave no whole answer"),
                            ("unusable", "The model's reply was unusable"),
                            ("crashed", "Skipped: an internal error, which is in the log"),
                        ],
                        max_length=20,
                        verbose_name="outcome",
                    ),
                ),
                ("tokens", models.PositiveIntegerField(default=0, verbose_name="tokens")),
                (
                    "stored_remarks",
                    models.JSONField(blank=True, default=list, verbose_name="remarks"),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="started"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="kilearn_core.project",
                        verbose_name="project",
                    ),
                ),
                (
                    "transcript",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="transcripts.transcript",
                        verbose_name="transcript",
                    ),
                ),
            ],
            options={
                "db_table": "learner_run",
                "verbose_name": "learner run",
                "verbose_name_plural": "learner runs",
                "indexes": [models.Index(fields=["project", "created_at"], name="runs_by_project")],
            },
        ),
    ]
