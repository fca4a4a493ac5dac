from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def add_to_all(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    # Every command imports the migrations, and this loads the classifier.
    from learning.transcripts.old_events import add_call_details

    alias = schema_editor.connection.alias
    events = apps.get_model("learning", "Event").objects.using(alias)
    transcripts = apps.get_model("transcripts", "Transcript").objects.using(alias)
    for transcript in transcripts.filter(call_count__gt=0).defer("annotator_state"):
        add_call_details(transcript, events)


class Migration(migrations.Migration):
    replaces = [("transcripts", "0004_call_ids_for_stored_events")]

    dependencies = [
        ("learning", "0007_calls_reviews_and_erasure"),
        ("transcripts", "0002_keys_and_bookmarks"),
    ]

    operations = [
        migrations.RunPython(add_to_all),
    ]
