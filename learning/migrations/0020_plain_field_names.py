from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("learning", "0019_indexes_for_many_projects")]

    operations = [
        migrations.RenameField("tally", "gravity", "severity_weight"),
        migrations.RenameField("skillday", "unjudged", "without_outcome"),
        migrations.RenameField("skilltotal", "unjudged", "without_outcome"),
    ]
