from datetime import timedelta
from typing import Any, ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from core.errors import Forbidden


class Role(models.TextChoices):
    ENGINEER = "engineer"
    APPROVER = "approver"
    AUDITOR = "auditor"
    ADMIN = "admin"
    SENDER = "sender"


class Team(models.Model):
    name = models.CharField(
        max_length=100,
        unique=True,
        validators=[
            RegexValidator(r"\A[^\x00-\x1f\x7f-\x9f\ud800-\udfff]*\Z", "Use visible characters only.")
        ],
        help_text="As the services file spells it, under owner.",
    )

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="team_name_in_any_case", violation_error_message="That name is taken."
            )
        ]

    def __str__(self) -> str:
        return self.name


class User(AbstractBaseUser):
    # ASCII, so that nobody can pass for someone else in the audit log with a look-alike letter.
    username = models.CharField(
        max_length=150,
        unique=True,
        validators=[RegexValidator(r"\A[A-Za-z0-9][A-Za-z0-9@.+_-]*\Z", "Use letters, digits and @ . + _ -")],
    )
    is_active = models.BooleanField(
        "active", default=True, help_text="Untick to end all access at once: sessions, open pages and tokens."
    )
    is_engineer = models.BooleanField("engineer", default=False, help_text="Chats and proposes.")
    is_approver = models.BooleanField("approver", default=False, help_text="Signs or refuses proposals.")
    is_auditor = models.BooleanField("auditor", default=False, help_text="Reads the audit log.")
    is_admin = models.BooleanField("admin", default=False, help_text="Manages people; reads the audit log.")
    is_sender = models.BooleanField("sender", default=False, help_text="Posts alerts and changes.")
    is_system = models.BooleanField(default=False, editable=False)  # the agent's own account
    teams = models.ManyToManyField(Team, blank=True, related_name="members")
    # Who this is at the single sign-on provider. A name there can be reassigned; this pair cannot.
    issuer = models.CharField(max_length=255, blank=True)
    subject = models.CharField(max_length=255, blank=True)
    email = models.CharField(max_length=255, blank=True, editable=False)  # only to notice a second account
    session_round = models.PositiveIntegerField(default=0, editable=False)  # raised to end every session

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()
    USERNAME_FIELD = "username"
    by_senders_token = False  # set for a request whose token carries fewer roles than the account

    class Meta:
        verbose_name = "person"
        verbose_name_plural = "people"
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="username_in_any_case", violation_error_message="That name is taken."
            ),
            models.UniqueConstraint(
                fields=["issuer", "subject"],
                condition=~models.Q(subject=""),
                name="one_account_for_an_identity",
                violation_error_message="Another account is linked to that issuer and subject.",
            ),
            models.CheckConstraint(
                name="issuer_and_subject_together",
                condition=models.Q(issuer="", subject="") | ~models.Q(issuer="") & ~models.Q(subject=""),
                violation_error_message="Give both the issuer and the subject, or neither.",
            ),
            models.CheckConstraint(
                name="system_user_only_proposes",
                condition=models.Q(is_system=False)
                | models.Q(
                    is_approver=False,
                    is_auditor=False,
                    is_admin=False,
                    is_sender=False,
                    password__startswith=UNUSABLE_PASSWORD_PREFIX,
                ),
            ),
        ]

    def clean(self) -> None:
        super().clean()
        self.issuer = self.issuer.rstrip("/")  # as the setting is read

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}:{self.session_round}"

    @property
    def sign_in_facts(self) -> dict[str, object]:
        """A filter that matches this person only while their present sessions are still valid."""
        return {
            "id": self.pk,
            "password": self.password,
            "session_round": self.session_round,
            "is_active": True,
        }

    @property
    def display_name(self) -> str:
        """For pages and messages. The API and the audit log have the username, which says which team's agent."""
        return "the agent" if self.is_system else self.username

    @property
    def roles(self) -> list[str]:
        return [role for role in Role.values if self.is_active and getattr(self, f"is_{role}")]

    def require(self, *roles: Role) -> None:
        """Refuses unless this person has one of these roles."""
        if not set(roles) & set(self.roles):
            lacking = (
                "a sender's token never has"
                if self.by_senders_token and Role.SENDER not in roles
                else f"{self} lacks"
            )
            raise Forbidden("forbidden", f"This takes the {' or '.join(roles)} role, which {lacking}.")

    @property
    def may_read(self) -> bool:
        return bool(set(self.roles) - {Role.SENDER})

    @property
    def only_sends(self) -> bool:
        """A program, such as an Alertmanager."""
        return self.roles == [Role.SENDER]

    @property
    def may_read_audit(self) -> bool:
        return bool({Role.AUDITOR, Role.ADMIN} & set(self.roles))

    # Django's admin asks these three. Roles are the only permissions.

    @property
    def is_staff(self) -> bool:
        return Role.ADMIN in self.roles

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        return self.is_staff

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_staff


class Token(models.Model):
    """An API token. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    minted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # if another person did
    only_sends = models.BooleanField(default=False)  # minted for a sender, so it never gains another role
    hash = models.CharField(max_length=64, unique=True)
    label = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    presented_at = models.DateTimeField(null=True)  # last sent to us, accepted or not

    def __str__(self) -> str:
        return f"token {self.pk} of {self.user}"

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"

    @property
    def is_being_refused(self) -> bool:
        """Something has sent it since it stopped working."""
        ended = [time for time in (self.expires_at, self.revoked_at) if time]
        return bool(ended and self.presented_at and self.presented_at >= min(ended))


class ResetQuerySet(models.QuerySet["Reset"]):
    def recent(self) -> Self:
        return self.filter(created_at__gt=timezone.now() - Reset.RECENT)


class Reset(models.Model):
    """Someone else set a person's password or single sign-on link, and so may be able to act as them.

    Chains are stored flat: if A resets B and B then resets C, C has one row by B, and one by A through B.
    """

    RECENT = timedelta(days=1)

    class Kind(models.TextChoices):
        PASSWORD = "password", "password"
        LINK = "link", "single sign-on link"

    user = models.ForeignKey(User, models.CASCADE, related_name="resets")
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # None from the command line
    through = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.PASSWORD)
    created_at = models.DateTimeField(default=timezone.now)

    objects = ResetQuerySet.as_manager()

    def __str__(self) -> str:
        return f"reset of {self.user}"


class LoginAttempt(models.Model):
    """A password that was wrong, or is being checked."""

    name = models.CharField(max_length=64, db_index=True)  # hashed, since people type passwords there
    source = models.CharField(max_length=80, db_index=True)
    made_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"login attempt from {self.source}"
