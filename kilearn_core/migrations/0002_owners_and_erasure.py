import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    replaces = [
        ("kilearn_core", "0002_link_tokens"),
        ("kilearn_core", "0003_job_owners"),
        ("kilearn_core", "0004_owners"),
        ("kilearn_core", "0005_erasure"),
    ]

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("kilearn_core", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="link_nonce",
            field=models.CharField(
                blank=True, editable=False, max_length=40, verbose_name="link nonce"
            ),
        ),
        migrations.DeleteModel(
            name="SignInLink",
        ),
        migrations.AddField(
            model_name="job",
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
            model_name="job",
            name="queued_by",
            field=models.CharField(blank=True, max_length=40, verbose_name="queued by"),
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("viewer", "Viewer"), ("reviewer", "Reviewer")],
                        max_length=10,
                        verbose_name="role",
                    ),
                ),
            ],
            options={
                "verbose_name": "membership",
                "verbose_name_plural": "memberships",
            },
        ),
        migrations.AddField(
            model_name="apikey",
            name="person",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="keys",
                to=settings.AUTH_USER_MODEL,
                verbose_name="person",
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="sso_subject",
            field=models.TextField(
                blank=True, editable=False, verbose_name="single sign-on identity"
            ),
        ),
        migrations.AlterField(
            model_name="user",
            name="role",
            field=models.CharField(
                blank=True,
                choices=[("viewer", "Viewer"), ("reviewer", "Reviewer"), ("admin", "Admin")],
                default="viewer",
                max_length=10,
                verbose_name="role in all projects",
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                condition=models.Q(("sso_subject", ""), _negated=True),
                fields=("sso_subject",),
                name="one_person_a_subject",
            ),
        ),
        migrations.AddField(
            model_name="membership",
            name="person",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="memberships",
                to=settings.AUTH_USER_MODEL,
                verbose_name="person",
            ),
        ),
        migrations.AddField(
            model_name="membership",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="memberships",
                to="kilearn_core.project",
                verbose_name="project",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("person", "project"), name="member_once"),
        ),
        migrations.AddField(
            model_name="project",
            name="retention_days",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="Older transcripts, and older events' details, are permanently deleted. Trends, advice and lessons stay. Leave it empty to keep everything.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(36500),
                ],
                verbose_name="retention in days",
            ),
        ),
        migrations.AddField(
            model_name="project",
            name="stored_bytes",
            field=models.BigIntegerField(default=0, editable=False, verbose_name="size in bytes"),
        ),
        migrations.CreateModel(
            name="Erasure",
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
                    "kind",
                    models.CharField(
                        choices=[
                            ("text", "A text"),
                            ("transcript", "A transcript"),
                            ("key", "A key's data"),
                        ],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                ("subject_id", models.BigIntegerField(default=0, verbose_name="transcript or key")),
                (
                    "opening",
                    models.CharField(blank=True, max_length=10, verbose_name="first characters"),
                ),
                ("length", models.PositiveIntegerField(default=0, verbose_name="length")),
                ("salt", models.CharField(blank=True, max_length=32, verbose_name="salt")),
                ("digest", models.CharField(blank=True, max_length=32, verbose_name="digest")),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("removing", "Removing rows"),
                            ("wiping", "Rewriting the database's files"),
                            ("done", "Done"),
                        ],
                        default="queued",
                        max_length=10,
                        verbose_name="stage",
                    ),
                ),
                ("report", models.JSONField(blank=True, default=dict, verbose_name="report")),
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
                "verbose_name": "erasure",
                "verbose_name_plural": "erasures",
            },
        ),
        migrations.CreateModel(
            name="KeyUsage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField(verbose_name="day")),
                ("events", models.BigIntegerField(verbose_name="events")),
                ("bytes", models.BigIntegerField(verbose_name="bytes")),
                (
                    "key",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usage",
                        to="kilearn_core.apikey",
                        verbose_name="API key",
                    ),
                ),
            ],
            options={
                "verbose_name": "key's usage",
                "verbose_name_plural": "keys' usage",
            },
        ),
    ]
