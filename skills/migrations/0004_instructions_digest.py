from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("skills", "0003_table_names")]

    operations = [
        migrations.AddField(
            model_name="version",
            name="instructions_digest",
            field=models.CharField(
                default="", max_length=64, verbose_name="digest of the instructions"
            ),
            preserve_default=False,
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                fields=["skill", "instructions_digest", "number"], name="version_by_instructions"
            ),
        ),
    ]
