from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("kilearn_core", "0002_link_tokens"),
        ("learning", "0010_edit_counter"),
    ]

    operations = [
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
    ]
