from typing import Any

from django.db import migrations

from learning.transcripts.old_events import add_call_details


def add_to_all(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    events = apps.get_model("learning", "Event").objects.using(alias)
    transcripts = apps.get_model("transcripts", "Transcript").objects.using(alias)
    for transcript in transcripts.filter(call_count__gt=0).defer("annotator_state"):
        add_call_details(transcript, events)


class Migration(migrations.Migration):
    dependencies = [("learning", "0011_call_ids"), ("transcripts", "0003_bookmarks")]

    operations = [migrations.RunPython(add_to_all, migrations.RunPython.noop)]
