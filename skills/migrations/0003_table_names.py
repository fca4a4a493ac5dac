from django.db import migrations

MODELS = [
    "evaluation",
    "caseresult",
    "briefing",
    "suggestion",
    "canary",
    "bookmark",
    "run",
    "proposedlesson",
]


class Migration(migrations.Migration):
    dependencies = [("skills", "0002_merged_apps")]

    operations = [migrations.AlterModelTable(name, None) for name in MODELS]
