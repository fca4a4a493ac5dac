import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    replaces = [
        ("memory", "0002_review"),
        ("memory", "0004_lessons"),
        ("memory", "0005_tellings"),
        ("memory", "0006_with_a_model"),
    ]

    dependencies = [
        ("approvals", "0002_titles_and_owners"),
        ("kilearn_core", "0002_owners_and_erasure"),
        ("memory", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="memoryentry",
            name="revision",
            field=models.PositiveIntegerField(default=1, verbose_name="revision"),
        ),
        migrations.AddField(
            model_name="memoryentry",
            name="source_keys",
            field=models.ManyToManyField(
                blank=True,
                related_name="+",
                to="kilearn_core.apikey",
                verbose_name="keys that it came from",
            ),
        ),
        migrations.AddField(
            model_name="memoryentry",
            name="status",
            field=models.CharField(
                choices=[
                    ("proposed", "Proposed"),
                    ("approved", "Approved"),
                    ("rejected", "Rejected"),
                    ("retired", "Retired"),
                ],
                default="proposed",
                max_length=10,
                verbose_name="status",
            ),
        ),
        migrations.CreateModel(
            name="DeletedEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, verbose_name="digest")),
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
            ],
            options={
                "verbose_name": "deleted memory entry",
                "verbose_name_plural": "deleted memory entries",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("project", "digest"), name="one_deletion_per_text"
                    )
                ],
            },
        ),
        migrations.AlterField(
            model_name="memoryentry",
            name="source",
            field=models.CharField(
                choices=[
                    ("direct", "Added directly"),
                    ("learner", "Learned by the model"),
                    ("corrected_command", "A corrected command"),
                    ("import", "Imported"),
                    ("summary", "A summary of entries"),
                    ("lesson", "A repeated mistake"),
                ],
                max_length=20,
                verbose_name="source",
            ),
        ),
        migrations.AlterField(
            model_name="memoryproposal",
            name="source",
            field=models.CharField(
                choices=[
                    ("direct", "Added directly"),
                    ("learner", "Learned by the model"),
                    ("corrected_command", "A corrected command"),
                    ("import", "Imported"),
                    ("summary", "A summary of entries"),
                    ("lesson", "A repeated mistake"),
                ],
                max_length=20,
                verbose_name="source",
            ),
        ),
        migrations.CreateModel(
            name="Lesson",
            fields=[
                (
                    "memoryentry_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="memory.memoryentry",
                    ),
                ),
                ("key", models.CharField(max_length=200, verbose_name="key")),
                ("mistake", models.CharField(max_length=30, verbose_name="kind of mistake")),
                ("title", models.TextField(verbose_name="title")),
                (
                    "repository",
                    models.CharField(blank=True, max_length=200, verbose_name="repository"),
                ),
                ("triggers", models.JSONField(default=list, verbose_name="triggers")),
                ("suggestion", models.TextField(verbose_name="suggested advice")),
                (
                    "has_remedy",
                    models.BooleanField(default=False, verbose_name="a remedy was seen"),
                ),
                (
                    "approved_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="approved"),
                ),
                ("failing", models.TextField(blank=True, verbose_name="failing call")),
                ("error", models.TextField(blank=True, verbose_name="error")),
                ("working", models.TextField(blank=True, verbose_name="working call")),
                (
                    "failing_event_id",
                    models.CharField(blank=True, max_length=200, verbose_name="failing event"),
                ),
                (
                    "working_event_id",
                    models.CharField(blank=True, max_length=200, verbose_name="working event"),
                ),
                ("bypasses", models.JSONField(blank=True, default=list, verbose_name="bypasses")),
                ("session_count", models.PositiveIntegerField(default=0, verbose_name="sessions")),
                (
                    "wasted_calls",
                    models.PositiveIntegerField(default=0, verbose_name="wasted calls"),
                ),
                ("wasted_seconds", models.FloatField(default=0, verbose_name="wasted seconds")),
                ("wasted_tokens", models.BigIntegerField(default=0, verbose_name="wasted tokens")),
                ("cost", models.FloatField(default=0, verbose_name="cost")),
                (
                    "last_seen_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="last seen"),
                ),
                (
                    "sessions_before",
                    models.PositiveIntegerField(default=0, verbose_name="sessions before"),
                ),
                (
                    "mistakes_before",
                    models.PositiveIntegerField(default=0, verbose_name="mistakes before"),
                ),
                (
                    "sessions_after",
                    models.PositiveIntegerField(default=0, verbose_name="sessions after"),
                ),
                (
                    "mistakes_after",
                    models.PositiveIntegerField(default=0, verbose_name="mistakes after"),
                ),
                (
                    "effect",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("stopped", "Stopped"),
                            ("rarer", "Rarer"),
                            ("recurs", "Still recurs"),
                            ("contradicted", "Contradicted"),
                        ],
                        max_length=20,
                        verbose_name="effect",
                    ),
                ),
                (
                    "contradicting_event_id",
                    models.CharField(
                        blank=True, max_length=200, verbose_name="contradicting event"
                    ),
                ),
                (
                    "request",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="lesson",
                        to="approvals.approvalrequest",
                        verbose_name="request",
                    ),
                ),
                (
                    "is_worded_by_model",
                    models.BooleanField(default=False, verbose_name="worded by a model"),
                ),
                (
                    "model_replies",
                    models.PositiveSmallIntegerField(default=0, verbose_name="wordings by a model"),
                ),
            ],
            options={
                "verbose_name": "lesson",
                "verbose_name_plural": "lessons",
            },
            bases=("memory.memoryentry",),
        ),
        migrations.CreateModel(
            name="LessonSearch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_event", models.BigIntegerField(default=0, verbose_name="last event")),
                ("edit_count", models.BigIntegerField(default=0, verbose_name="edits of events")),
                ("rules", models.CharField(blank=True, max_length=64, verbose_name="rules")),
                (
                    "finished_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="finished"
                    ),
                ),
                ("seconds", models.FloatField(default=0, verbose_name="seconds")),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="kilearn_core.project",
                        verbose_name="project",
                    ),
                ),
            ],
            options={
                "verbose_name": "search for lessons",
                "verbose_name_plural": "searches for lessons",
            },
        ),
        migrations.CreateModel(
            name="Telling",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "occasion",
                    models.CharField(
                        choices=[
                            ("start", "At the start of a session"),
                            ("failure", "After a failure"),
                            ("request", "When the agent asked"),
                        ],
                        max_length=10,
                        verbose_name="occasion",
                    ),
                ),
                ("session", models.CharField(blank=True, max_length=200, verbose_name="session")),
                ("subagent", models.CharField(blank=True, max_length=200, verbose_name="subagent")),
                (
                    "told_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="told"),
                ),
                (
                    "lesson",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tellings",
                        to="memory.lesson",
                        verbose_name="lesson",
                    ),
                ),
            ],
            options={
                "verbose_name": "telling",
                "verbose_name_plural": "tellings",
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(
                            ("occasion", "failure"), models.Q(("session", ""), _negated=True)
                        ),
                        fields=("lesson", "session", "subagent"),
                        name="told_once_after_a_failure",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event_id", models.CharField(max_length=200, verbose_name="event id")),
                ("call_id", models.CharField(max_length=200, verbose_name="call id")),
                ("session", models.CharField(blank=True, max_length=200, verbose_name="session")),
                ("occurred_at", models.DateTimeField(verbose_name="occurred")),
                (
                    "lesson",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sightings",
                        to="memory.lesson",
                        verbose_name="lesson",
                    ),
                ),
                ("signature_id", models.BigIntegerField(default=0, verbose_name="signature")),
                (
                    "position",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="position in the transcript"
                    ),
                ),
            ],
            options={
                "verbose_name": "sighting",
                "verbose_name_plural": "sightings",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("lesson", "event_id"), name="sighting_counts_once"
                    )
                ],
                "indexes": [
                    models.Index(fields=["signature_id", "lesson"], name="sighting_by_signature")
                ],
            },
        ),
    ]
