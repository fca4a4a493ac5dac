import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("kilearn_core", "0002_link_tokens"),
    ]

    operations = [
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
    ]
