import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    replaces = [
        ("skills", "0004_instructions_digest"),
        ("skills", "0006_learner_remarks"),
        ("skills", "0007_learner_model_names"),
        ("skills", "0008_case_folders"),
        ("skills", "0009_repeated_runs"),
        ("skills", "0011_coding_agent_runners"),
        ("skills", "0012_owners"),
        ("skills", "0014_trials"),
        ("skills", "0015_version_commits"),
        ("skills", "0016_with_a_model"),
        ("skills", "0018_executable_files"),
        ("skills", "0019_searches"),
    ]

    dependencies = [
        ("kilearn_core", "0002_owners_and_erasure"),
        ("memory", "0002_review_and_lessons"),
        ("skills", "0003_table_names"),
        ("transcripts", "0002_keys_and_bookmarks"),
    ]

    operations = [
        migrations.AddField(
            model_name="version",
            name="instructions_digest",
            field=models.CharField(
                default="", max_length=64, verbose_name="digest of the instructions"
            ),
            preserve_default=False,
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                fields=["skill", "instructions_digest", "number"], name="version_by_instructions"
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("read", "Read by the model"),
                    ("no_model", "Skipped: no model is set"),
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
        migrations.RenameModel(
            old_name="Run",
            new_name="LearnerRun",
        ),
        migrations.RenameModel(
            old_name="ProposedLesson",
            new_name="ProposedSection",
        ),
        migrations.AlterModelOptions(
            name="ProposedSection",
            options={
                "verbose_name": "proposed section",
                "verbose_name_plural": "proposed sections",
            },
        ),
        migrations.AlterField(
            model_name="ProposedSection",
            name="proposal",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sections",
                to="skills.proposal",
                verbose_name="proposal",
            ),
        ),
        migrations.AlterField(
            model_name="folder",
            name="has_evals",
            field=models.BooleanField(verbose_name="has tests under evals/"),
        ),
        migrations.RemoveConstraint(
            model_name="caseresult",
            name="one_result_per_case_and_arm",
        ),
        migrations.AddField(
            model_name="caseresult",
            name="calls",
            field=models.JSONField(blank=True, default=list, verbose_name="calls"),
        ),
        migrations.AddField(
            model_name="caseresult",
            name="changes",
            field=models.JSONField(blank=True, default=list, verbose_name="changed files"),
        ),
        migrations.AddField(
            model_name="caseresult",
            name="cost",
            field=models.FloatField(blank=True, null=True, verbose_name="cost in US dollars"),
        ),
        migrations.AddField(
            model_name="caseresult",
            name="grades",
            field=models.JSONField(blank=True, default=list, verbose_name="grades"),
        ),
        migrations.AddField(
            model_name="caseresult",
            name="is_reused",
            field=models.BooleanField(
                default=False, verbose_name="copied from an earlier evaluation"
            ),
        ),
        migrations.AddField(
            model_name="caseresult",
            name="number",
            field=models.PositiveSmallIntegerField(default=1, verbose_name="run number"),
        ),
        migrations.AddField(
            model_name="caseresult",
            name="reuse_key",
            field=models.CharField(blank=True, max_length=64, verbose_name="reuse key"),
        ),
        migrations.AddField(
            model_name="caseresult",
            name="tokens",
            field=models.PositiveBigIntegerField(blank=True, null=True, verbose_name="tokens"),
        ),
        migrations.AddField(
            model_name="evaluation",
            name="is_dry_run",
            field=models.BooleanField(
                default=False, verbose_name="of a candidate that nobody proposed"
            ),
        ),
        migrations.AddField(
            model_name="evaluation",
            name="project",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="kilearn_core.project",
                verbose_name="project",
            ),
        ),
        migrations.AddField(
            model_name="evaluation",
            name="runs_planned",
            field=models.PositiveIntegerField(default=0, verbose_name="runs planned so far"),
        ),
        migrations.AlterField(
            model_name="caseresult",
            name="reason",
            field=models.CharField(
                blank=True,
                choices=[
                    ("missing_text", "The answer does not contain %(detail)s."),
                    ("low_confidence", "The confidence is too low: %(detail)s."),
                    ("no_confidence", "The agent gave no confidence; %(detail)s is needed."),
                    ("wrong_mode", "The mode is not the expected one: %(detail)s."),
                    ("unmet", "The model judged this expectation unmet: %(detail)s"),
                    ("grader", "A check failed: %(detail)s"),
                    ("setup_failed", "The test's setup command failed: %(detail)s"),
                    ("unsupported", "This agent cannot be tested on it: %(detail)s"),
                    ("case_limit", "No answer came within the %(detail)s s that a test may take."),
                    ("total_limit", "The %(detail)s s that all tests may take ran out."),
                    ("cost_limit", "The cost ceiling of $%(detail)s was reached."),
                    ("crashed", "The agent failed on this test: %(detail)s"),
                    ("runner_down", "The agent could not be reached: %(detail)s"),
                    ("no_judge", "Only a model can judge this test. Set KILEARN_MODEL."),
                    ("judge_failed", "The model that judges this test failed: %(detail)s"),
                ],
                max_length=15,
                verbose_name="reason",
            ),
        ),
        migrations.AlterField(
            model_name="evaluation",
            name="obstacle",
            field=models.CharField(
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
                    (
                        "unsettled",
                        "A test may have broken, but the agent or the time ran out before that was settled.",
                    ),
                    ("cost_limit", "It stopped at its cost ceiling, KILEARN_EVAL_MAX_COST."),
                    (
                        "held",
                        "It may be dangerous to run, so it waits until a reviewer asks for it.",
                    ),
                    ("closed", "The proposal was closed before its turn came."),
                    ("broken", "The evaluation itself failed. The server's log has the cause."),
                ],
                max_length=12,
                verbose_name="obstacle",
            ),
        ),
        migrations.AddIndex(
            model_name="caseresult",
            index=models.Index(fields=["reuse_key"], name="result_by_reuse_key"),
        ),
        migrations.AddConstraint(
            model_name="caseresult",
            constraint=models.UniqueConstraint(
                fields=("evaluation", "arm", "position", "number"), name="one_result_per_run"
            ),
        ),
        migrations.AlterField(
            model_name="evaluation",
            name="runner",
            field=models.CharField(
                choices=[
                    ("claude", "Claude Code"),
                    ("codex", "Codex"),
                    ("url", "the agent at KILEARN_AGENT_URL"),
                    ("command", "the agent of KILEARN_AGENT_COMMAND"),
                    ("model", "the model of KILEARN_MODEL"),
                ],
                max_length=10,
                verbose_name="run on",
            ),
        ),
        migrations.AddField(
            model_name="skill",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                help_text="A change from anyone else is a request to this project's reviewers.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="owned_skills",
                to="kilearn_core.project",
                verbose_name="owning project",
            ),
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, primary_key=True, serialize=False, verbose_name="id"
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
                ("test", models.JSONField(verbose_name="test")),
                ("result", models.JSONField(blank=True, null=True, verbose_name="result")),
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
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="skills.version",
                        verbose_name="version",
                    ),
                ),
            ],
            options={
                "verbose_name": "trial",
                "verbose_name_plural": "trials",
            },
        ),
        migrations.AddField(
            model_name="version",
            name="commit",
            field=models.JSONField(blank=True, default=dict, verbose_name="commit"),
        ),
        migrations.AddField(
            model_name="learnerrun",
            name="lesson",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="memory.lesson",
                verbose_name="lesson",
            ),
        ),
        migrations.AddField(
            model_name="learnerrun",
            name="task",
            field=models.CharField(
                choices=[
                    ("transcript", "A transcript"),
                    ("wording", "A repeated mistake"),
                    ("corrections", "People's corrections"),
                ],
                default="transcript",
                max_length=20,
                verbose_name="what it read",
            ),
        ),
        migrations.AlterField(
            model_name="learnerrun",
            name="start",
            field=models.PositiveIntegerField(default=0, verbose_name="first message"),
        ),
        migrations.AlterField(
            model_name="learnerrun",
            name="stop",
            field=models.PositiveIntegerField(default=0, verbose_name="up to message"),
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "is_read",
                    models.BooleanField(
                        db_index=True, default=False, verbose_name="read by the model"
                    ),
                ),
                ("title", models.TextField(blank=True, verbose_name="title")),
                ("advice", models.TextField(blank=True, verbose_name="advice")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="transcripts.message",
                        verbose_name="message",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="kilearn_core.project",
                        verbose_name="project",
                    ),
                ),
            ],
            options={
                "verbose_name": "correction",
                "verbose_name_plural": "corrections",
            },
        ),
        migrations.CreateModel(
            name="FirstSighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("section", models.JSONField(verbose_name="section")),
                ("url", models.TextField(verbose_name="link")),
                ("excerpt", models.TextField(verbose_name="excerpt")),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="kilearn_core.project",
                        verbose_name="project",
                    ),
                ),
                (
                    "transcript",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="transcripts.transcript",
                        verbose_name="transcript",
                    ),
                ),
            ],
            options={
                "verbose_name": "first sighting",
                "verbose_name_plural": "first sightings",
            },
        ),
        migrations.AddField(
            model_name="version",
            name="executable",
            field=models.JSONField(
                blank=True, default=list, verbose_name="executable files without #!"
            ),
        ),
        migrations.AddField(
            model_name="evaluation",
            name="searched",
            field=models.JSONField(
                blank=True, default=list, verbose_name="keys of the cases searched on"
            ),
        ),
        migrations.AddField(
            model_name="suggestion",
            name="tried",
            field=models.JSONField(blank=True, default=dict, verbose_name="how each case did"),
        ),
        migrations.AlterField(
            model_name="evaluation",
            name="obstacle",
            field=models.CharField(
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
                    (
                        "unsettled",
                        "A test may have broken, but the agent or the time ran out before that was settled.",
                    ),
                    ("cost_limit", "It stopped at its cost ceiling, KILEARN_EVAL_MAX_COST."),
                    (
                        "held",
                        "It may be dangerous to run, so it waits until a reviewer asks for it.",
                    ),
                    ("closed", "The proposal was closed before its tests had ended."),
                    ("broken", "The evaluation itself failed. The server's log has the cause."),
                ],
                max_length=12,
                verbose_name="obstacle",
            ),
        ),
        migrations.AlterField(
            model_name="suggestion",
            name="state",
            field=models.CharField(
                choices=[
                    ("drafting", "Being drafted"),
                    ("trying", "Being tried"),
                    ("ready", "Ready for review"),
                    ("failed", "Failed"),
                    ("accepted", "Accepted"),
                ],
                default="drafting",
                max_length=10,
                verbose_name="state",
            ),
        ),
        migrations.CreateModel(
            name="Search",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "cases",
                    models.JSONField(
                        blank=True, default=list, verbose_name="keys of the cases shown"
                    ),
                ),
                ("drafts", models.JSONField(blank=True, default=list, verbose_name="drafts")),
                ("runs", models.PositiveIntegerField(default=0, verbose_name="runs")),
                ("max_runs", models.PositiveIntegerField(default=0, verbose_name="most runs")),
                (
                    "cost",
                    models.FloatField(blank=True, null=True, verbose_name="cost in US dollars"),
                ),
                ("max_cost", models.FloatField(default=0, verbose_name="cost ceiling")),
                ("tokens", models.PositiveIntegerField(default=0, verbose_name="tokens")),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("few_tests", "A search needs six tests that can be run."),
                            (
                                "few_failures",
                                "A search needs two tests that the live version fails.",
                            ),
                            (
                                "no_sandbox",
                                "A search runs drafts that nobody has read, so it needs a sandbox.",
                            ),
                            (
                                "small_budget",
                                "A search needs a KILEARN_IMPROVE_MAX_RUNS of 24 or more.",
                            ),
                            ("nothing_fails", "No test failed."),
                            ("solved", "A draft passed every test that the search worked on."),
                            ("out_of_drafts", "It had used all its drafts."),
                            ("out_of_runs", "Too few runs were left for another draft."),
                            ("out_of_money", "It reached its cost ceiling."),
                            ("agent_failed", "The agent or the judge was unavailable."),
                            ("model_failed", "The drafting model was unavailable."),
                        ],
                        max_length=15,
                        verbose_name="why it ended",
                    ),
                ),
                (
                    "is_confirmed",
                    models.BooleanField(
                        default=False, verbose_name="its winner helped on unseen cases"
                    ),
                ),
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="search",
                        to="skills.proposal",
                        verbose_name="proposal",
                    ),
                ),
            ],
            options={
                "verbose_name": "search for an improvement",
                "verbose_name_plural": "searches for improvements",
            },
        ),
    ]
