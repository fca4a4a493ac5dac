import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("kilearn_core", "0002_link_tokens"),
        ("skills", "0008_case_folders"),
    ]

    operations = [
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
    ]
