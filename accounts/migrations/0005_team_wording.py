import django.core.validators
import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_login_attempt"),
    ]

    operations = [
        migrations.AlterField(
            model_name="team",
            name="name",
            field=models.CharField(
                help_text="As the services file spells it, under owner.",
                max_length=100,
                unique=True,
                validators=[
                    django.core.validators.RegexValidator(
                        "\\A[^\\x00-\\x1f\\x7f-\\x9f\\ud800-\\udfff]*\\Z", "Use visible characters only."
                    )
                ],
            ),
        ),
        migrations.AlterConstraint(
            model_name="team",
            name="team_name_in_any_case",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                name="team_name_in_any_case",
                violation_error_message="That name is taken.",
            ),
        ),
    ]
