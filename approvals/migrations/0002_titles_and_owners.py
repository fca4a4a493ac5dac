import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    replaces = [
        ("approvals", "0002_request_title"),
        ("approvals", "0003_owners"),
        ("approvals", "0004_notification_projects"),
    ]

    dependencies = [
        ("approvals", "0001_initial"),
        ("kilearn_core", "0002_owners_and_erasure"),
    ]

    operations = [
        migrations.AddField(
            model_name="approvalrequest",
            name="title",
            field=models.TextField(blank=True, default="", verbose_name="title"),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="kilearn_core.project",
                verbose_name="deciding project",
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="project",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="kilearn_core.project",
                verbose_name="project",
            ),
        ),
    ]
