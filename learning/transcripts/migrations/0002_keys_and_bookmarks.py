import django.db.models.deletion
from django.db import migrations, models

import learning.transcripts.fields


class Migration(migrations.Migration):
    replaces = [("transcripts", "0002_key"), ("transcripts", "0003_bookmarks")]

    dependencies = [
        ("kilearn_core", "0002_owners_and_erasure"),
        ("transcripts", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="transcript",
            name="key",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="kilearn_core.apikey",
                verbose_name="API key",
            ),
        ),
        migrations.AddField(
            model_name="transcript",
            name="bookmarks",
            field=learning.transcripts.fields.ExactJSONField(
                default=list, editable=False, verbose_name="imported files"
            ),
        ),
    ]
