import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("kilearn_core", "0004_owners"),
        ("learning", "0013_other_bucket"),
    ]

    operations = [
        migrations.CreateModel(
            name="BranchDay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField(verbose_name="day")),
                ("agent", models.CharField(blank=True, max_length=200, verbose_name="agent")),
                (
                    "repository",
                    models.CharField(blank=True, max_length=200, verbose_name="repository"),
                ),
                ("branch", models.CharField(blank=True, max_length=200, verbose_name="branch")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("SUCCESS", "Success"),
                            ("FAILURE", "Failure"),
                            ("PARTIAL", "Partial"),
                            ("UNKNOWN", "Unknown"),
                        ],
                        max_length=7,
                        verbose_name="outcome",
                    ),
                ),
                ("count", models.BigIntegerField(verbose_name="count")),
                (
                    "pattern",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="learning.pattern",
                        verbose_name="pattern",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="kilearn_core.project",
                        verbose_name="project",
                    ),
                ),
            ],
            options={
                "verbose_name": "branch's daily count",
                "verbose_name_plural": "branch's daily counts",
                "indexes": [models.Index(fields=["day"], name="branch_day_by_day")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=(
                            "repository",
                            "branch",
                            "day",
                            "project",
                            "agent",
                            "outcome",
                            "pattern",
                        ),
                        name="one_branch_day",
                    )
                ],
            },
        ),
    ]
