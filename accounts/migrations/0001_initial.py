import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Guess",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=64)),
                ("source", models.CharField(db_index=True, max_length=80)),
                ("made_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="As `owner` spells it in the services file.",
                        max_length=100,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[^\\x00-\\x1f\\x7f-\\x9f\\ud800-\\udfff]*\\Z",
                                "Use visible characters only.",
                            )
                        ],
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"), name="team_name_in_any_case"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "username",
                    models.CharField(
                        max_length=150,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9@.+_-]*\\Z", "Use letters, digits and @ . + _ -"
                            )
                        ],
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Untick to end all access at once: sessions, open pages and tokens.",
                        verbose_name="active",
                    ),
                ),
                (
                    "is_engineer",
                    models.BooleanField(
                        default=False, help_text="Chats and proposes.", verbose_name="engineer"
                    ),
                ),
                (
                    "is_approver",
                    models.BooleanField(
                        default=False, help_text="Signs or refuses proposals.", verbose_name="approver"
                    ),
                ),
                (
                    "is_auditor",
                    models.BooleanField(
                        default=False, help_text="Reads the audit log.", verbose_name="auditor"
                    ),
                ),
                (
                    "is_admin",
                    models.BooleanField(
                        default=False, help_text="Manages people; reads the audit log.", verbose_name="admin"
                    ),
                ),
                (
                    "is_sender",
                    models.BooleanField(
                        default=False, help_text="Posts alerts and changes.", verbose_name="sender"
                    ),
                ),
                ("is_system", models.BooleanField(default=False, editable=False)),
                ("issuer", models.CharField(blank=True, max_length=255)),
                ("subject", models.CharField(blank=True, max_length=255)),
                ("email", models.CharField(blank=True, editable=False, max_length=255)),
                ("session_round", models.PositiveIntegerField(default=0, editable=False)),
                ("teams", models.ManyToManyField(blank=True, related_name="members", to="accounts.team")),
            ],
            options={
                "verbose_name": "person",
                "verbose_name_plural": "people",
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hash", models.CharField(max_length=64, unique=True)),
                ("label", models.CharField(blank=True, max_length=100)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("presented_at", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("username"),
                name="username_in_any_case",
                violation_error_message="That name is taken.",
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                condition=models.Q(("subject", ""), _negated=True),
                fields=("issuer", "subject"),
                name="one_account_for_an_identity",
                violation_error_message="Another account is linked to that issuer and subject.",
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("issuer", ""), ("subject", "")),
                    models.Q(
                        models.Q(("issuer", ""), _negated=True), models.Q(("subject", ""), _negated=True)
                    ),
                    _connector="OR",
                ),
                name="issuer_and_subject_together",
                violation_error_message="Give both the issuer and the subject, or neither.",
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("is_system", False),
                    models.Q(
                        ("is_admin", False),
                        ("is_approver", False),
                        ("is_auditor", False),
                        ("is_sender", False),
                        ("password__startswith", "!"),
                    ),
                    _connector="OR",
                ),
                name="system_user_only_proposes",
            ),
        ),
    ]
