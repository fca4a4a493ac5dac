import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    replaces = [
        ("learning", "0008_fix_reviews"),
        ("learning", "0010_edit_counter"),
        ("learning", "0011_call_ids"),
        ("learning", "0013_other_bucket"),
        ("learning", "0014_branch_days"),
        ("learning", "0015_event_keys"),
        ("learning", "0016_counted_zone"),
        ("learning", "0017_skill_activity"),
        ("learning", "0018_erasure"),
        ("learning", "0019_indexes_for_many_projects"),
        ("learning", "0020_plain_field_names"),
    ]

    dependencies = [
        ("kilearn_core", "0002_owners_and_erasure"),
        ("learning", "0006_counter_total"),
    ]

    operations = [
        migrations.CreateModel(
            name="BannedFix",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fix_hash", models.BigIntegerField(verbose_name="hash of the fix")),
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
                "verbose_name": "banned fix",
                "verbose_name_plural": "banned fixes",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("project", "fix_hash"), name="fix_is_banned_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ReviewedFix",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fix_hash", models.BigIntegerField(verbose_name="hash of the fix")),
                ("text", models.TextField(verbose_name="fix")),
                (
                    "pattern",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviewed_fixes",
                        to="learning.pattern",
                        verbose_name="pattern",
                    ),
                ),
            ],
            options={
                "verbose_name": "reviewed fix",
                "verbose_name_plural": "reviewed fixes",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("pattern", "fix_hash"), name="fix_has_one_wording"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="EditCounter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("count", models.BigIntegerField(verbose_name="count")),
            ],
            options={
                "verbose_name": "edit counter",
                "verbose_name_plural": "edit counters",
            },
        ),
        migrations.AlterField(
            model_name="skillday",
            name="unjudged",
            field=models.BigIntegerField(verbose_name="uses without an outcome"),
        ),
        migrations.AlterField(
            model_name="skilltotal",
            name="unjudged",
            field=models.BigIntegerField(verbose_name="uses without an outcome"),
        ),
        migrations.AddField(
            model_name="event",
            name="branch",
            field=models.CharField(blank=True, max_length=200, verbose_name="branch"),
        ),
        migrations.AddField(
            model_name="event",
            name="call_id",
            field=models.CharField(blank=True, max_length=200, verbose_name="call id"),
        ),
        migrations.AddField(
            model_name="event",
            name="repository",
            field=models.CharField(blank=True, max_length=200, verbose_name="repository"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("call_id__gt", "")), fields=["call_id"], name="event_by_call"
            ),
        ),
        migrations.AlterField(
            model_name="dailycount",
            name="bucket",
            field=models.CharField(
                blank=True,
                choices=[
                    ("timeout", "Timeout"),
                    ("ui", "UI"),
                    ("no_ack", "No confirmation"),
                    ("network", "Network"),
                    ("config", "Configuration"),
                    ("unknown", "Other"),
                ],
                max_length=7,
                verbose_name="bucket",
            ),
        ),
        migrations.AlterField(
            model_name="pattern",
            name="bucket",
            field=models.CharField(
                choices=[
                    ("timeout", "Timeout"),
                    ("ui", "UI"),
                    ("no_ack", "No confirmation"),
                    ("network", "Network"),
                    ("config", "Configuration"),
                    ("unknown", "Other"),
                ],
                max_length=7,
                verbose_name="bucket",
            ),
        ),
        migrations.AlterField(
            model_name="pattern",
            name="rule_bucket",
            field=models.CharField(
                choices=[
                    ("timeout", "Timeout"),
                    ("ui", "UI"),
                    ("no_ack", "No confirmation"),
                    ("network", "Network"),
                    ("config", "Configuration"),
                    ("unknown", "Other"),
                ],
                max_length=7,
                verbose_name="bucket by the rules",
            ),
        ),
        migrations.AlterField(
            model_name="pattern",
            name="title",
            field=models.TextField(blank=True, verbose_name="title"),
        ),
        migrations.AddField(
            model_name="event",
            name="key",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="kilearn_core.apikey",
                verbose_name="API key",
            ),
        ),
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
                (
                    "key",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        default=0,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="kilearn_core.apikey",
                        verbose_name="API key",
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
                            "key",
                            "outcome",
                            "pattern",
                        ),
                        name="one_branch_day",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="CountedZone",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="time zone")),
            ],
            options={
                "verbose_name": "time zone",
                "verbose_name_plural": "time zones",
            },
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("skill_name__gt", "")),
                fields=["skill_name", "skill_version", "occurred_at"],
                name="use_by_version",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("pattern__isnull", False), ("task_id__gt", "")),
                fields=["task_id", "occurred_at", "project", "skill_name"],
                name="failure_by_task",
            ),
        ),
        migrations.CreateModel(
            name="ErasedEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                "verbose_name": "erased event",
                "verbose_name_plural": "erased events",
            },
        ),
        migrations.CreateModel(
            name="RemovedCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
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
                "verbose_name": "count of removed events",
                "verbose_name_plural": "counts of removed events",
                "constraints": [
                    models.UniqueConstraint(fields=("project", "outcome"), name="one_removed_count")
                ],
            },
        ),
        migrations.RemoveIndex(
            model_name="event",
            name="failure_by_pattern",
        ),
        migrations.AddIndex(
            model_name="dailycount",
            index=models.Index(
                fields=["day", "outcome", "bucket", "root_cause"], name="count_by_kind"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("pattern__isnull", False)),
                fields=["pattern", "occurred_at", "project"],
                name="failure_by_pattern",
            ),
        ),
        migrations.RenameField(
            model_name="tally",
            old_name="gravity",
            new_name="severity_weight",
        ),
        migrations.RenameField(
            model_name="skillday",
            old_name="unjudged",
            new_name="without_outcome",
        ),
        migrations.RenameField(
            model_name="skilltotal",
            old_name="unjudged",
            new_name="without_outcome",
        ),
    ]
