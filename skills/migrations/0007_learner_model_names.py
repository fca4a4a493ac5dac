from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("skills", "0006_learner_remarks")]

    operations = [
        migrations.RenameModel("Run", "LearnerRun"),
        migrations.RenameModel("ProposedLesson", "ProposedSection"),
        migrations.AlterModelOptions(
            "ProposedSection",
            {"verbose_name": "proposed section", "verbose_name_plural": "proposed sections"},
        ),
        migrations.AlterField(
            "ProposedSection",
            "proposal",
            models.ForeignKey(
                on_delete=models.CASCADE,
                related_name="sections",
                to="skills.proposal",
                verbose_name="proposal",
            ),
        ),
    ]
