from django.db import migrations

import learning.transcripts.fields


class Migration(migrations.Migration):
    dependencies = [("transcripts", "0002_key")]

    operations = [
        migrations.AddField(
            model_name="transcript",
            name="bookmarks",
            field=learning.transcripts.fields.ExactJSONField(
                default=list, editable=False, verbose_name="imported files"
            ),
        ),
    ]
