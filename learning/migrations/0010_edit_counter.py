from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("learning", "0009_apply_new_rules"),
    ]

    operations = [
        migrations.CreateModel(
            name="EditCounter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("count", models.BigIntegerField(verbose_name="count")),
            ],
            options={
                "verbose_name": "edit counter",
                "verbose_name_plural": "edit counters",
            },
        ),
        migrations.AlterField(
            model_name="skillday",
            name="unjudged",
            field=models.BigIntegerField(verbose_name="uses without an outcome"),
        ),
        migrations.AlterField(
            model_name="skilltotal",
            name="unjudged",
            field=models.BigIntegerField(verbose_name="uses without an outcome"),
        ),
    ]
