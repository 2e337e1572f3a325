import re
from typing import Any

from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models import F, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from accounts.models import Team, Token, User
from incidents.service_settings import ServiceSettings

SERVICE_NAME = r"[a-z0-9][a-z0-9._-]{0,99}"
MAX_TITLE = 300
MAX_SLUG = 300
MAX_REFERENCE = 100
MAX_SUMMARY = 20_000
FAILING = "failing"  # a service's condition, never its status
UNWELL = ("down", FAILING, "degraded")  # conditions
UNSETTLED = (*UNWELL, "restarting")
FLAPPING_TURNS = 8


class Service(models.Model):
    class Status(models.TextChoices):
        OPERATIONAL = "operational"
        DEGRADED = "degraded"
        DOWN = "down"
        RESTARTING = "restarting"
        UNKNOWN = "unknown"

    name = models.CharField(max_length=100, unique=True)
    description = models.TextField(blank=True)
    owner = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="services")
    restricted = models.BooleanField(default=False)
    depends_on = models.ManyToManyField("self", symmetrical=False, related_name="dependents", blank=True)
    runbook = models.CharField(max_length=MAX_SLUG, blank=True)  # a slug, since runbooks may be loaded later
    config = models.JSONField(default=dict, blank=True)  # ServiceSettings; only `seconder load` writes it
    status = models.CharField(max_length=12, choices=Status, default=Status.UNKNOWN)
    status_detail = models.TextField(blank=True)
    status_since = models.DateTimeField(default=timezone.now)
    source = models.TextField(blank=True)  # the file that last defined it; blank if that is not known
    previous_names = models.JSONField(default=list, blank=True)  # older audit entries and text use them
    retired_at = models.DateTimeField(null=True, blank=True)
    turns = models.PositiveIntegerField(default=0)  # changes of status in a row, each soon after the last

    class Meta:
        ordering = ["name"]
        constraints = [
            models.CheckConstraint(
                name="service_status",
                condition=Q(status__in=["operational", "degraded", "down", "restarting", "unknown"]),
            ),
            models.CheckConstraint(name="service_has_name", condition=~Q(name="")),
            models.CheckConstraint(
                name="restricted_service_has_owner", condition=Q(restricted=False) | Q(owner__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("service", args=[self.name])

    @property
    def settings(self) -> ServiceSettings:
        return ServiceSettings.model_validate(self.config)

    @property
    def condition(self) -> str:
        """What people are shown. This is the health check's `status`, unless a critical alert overrules it."""
        return "retired" if self.retired_at else self.condition_with(self.status)

    def condition_with(self, status: str) -> str:
        """The condition for a fresh status from the health check."""
        if status not in (self.Status.OPERATIONAL, self.Status.UNKNOWN):
            return status
        alerting = getattr(self, "alerting", None)  # `queries.services` sets it, to save a query for each row
        if alerting is None:
            alerting = with_critical_alert(self.pk).exists()
        return FAILING if alerting else status

    @property
    def is_flapping(self) -> bool:
        return self.turns >= FLAPPING_TURNS

    @property
    def names(self) -> list[str]:
        return [self.name, *self.previous_names]


class Posted(models.Model):
    """Something sent through the API. Its words can steer the agent, so it matters who sent it."""

    posted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+")
    posted_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


def incident_id(number: int) -> str:
    return f"INC-{number:03d}"


def incident_number(text: str) -> int | None:
    """2, from `INC-002`, `inc-2`, `inc 2`, `#2` or `2`."""
    match = re.fullmatch(r"\s*(?:inc(?:ident)?)?[ #_-]*0*([1-9][0-9]{0,8})\s*", text[:50], re.IGNORECASE)
    return int(match[1]) if match and len(text) <= 50 else None


class Incident(models.Model):
    class Severity(models.TextChoices):
        SEV1 = "SEV1", "SEV1"
        SEV2 = "SEV2", "SEV2"
        SEV3 = "SEV3", "SEV3"

    class Status(models.TextChoices):
        OPEN = "open"
        INVESTIGATING = "investigating"
        RESOLVED = "resolved"

    class AlertState(models.TextChoices):
        FIRING = "firing"
        SILENCED = "silenced"  # none fires, but Alertmanager holds some back
        VANISHED = "vanished"  # none fires, but not all were seen to recover
        CLEARED = "cleared"

    number = models.PositiveIntegerField(primary_key=True)
    service = models.ForeignKey(
        Service, models.PROTECT, null=True, blank=True, related_name="incidents", db_index=False
    )
    reference = models.CharField(max_length=MAX_REFERENCE, blank=True)  # its key in the tracker it came from
    title = models.CharField(max_length=MAX_TITLE)
    severity = models.CharField(max_length=4, choices=Severity)
    status = models.CharField(max_length=13, choices=Status, default=Status.OPEN)
    runbook = models.CharField(max_length=MAX_SLUG, blank=True)
    summary = models.TextField(blank=True, validators=[MaxLengthValidator(MAX_SUMMARY)])
    opened_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")  # if by hand
    opened_at = models.DateTimeField(default=timezone.now)
    undated = models.BooleanField(default=False)  # loaded with no time, so `opened_at` is a placeholder
    resolved_at = models.DateTimeField(null=True, blank=True)  # may be missing from an imported incident
    follows = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="recurrences")
    alert_state = models.CharField(max_length=8, choices=AlertState, blank=True)  # blank without alerts
    alert_group = models.CharField(max_length=32, blank=True)  # what its alerts share, in place of a service
    unsent_alerts = models.JSONField(default=dict, blank=True)  # alerts a monitor left out, by its group
    assignee = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    acknowledged_at = models.DateTimeField(null=True, blank=True)
    escalate_at = models.DateTimeField(null=True, blank=True)  # when the next step is due
    escalations = models.PositiveSmallIntegerField(default=0)  # steps taken
    # A merged incident keeps its own alerts and notes, which the other shows too. It is resolved with the other.
    merged_into = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="merged", db_index=False
    )
    corrected = models.BooleanField(default=False)  # a person changed its service
    flapping_until = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-number"]
        indexes = [
            models.Index(fields=["status", "number"], name="incident_by_status"),
            models.Index(fields=["severity", "number"], name="incident_by_severity"),
            models.Index(fields=["service", "number"], name="incident_by_service"),
            models.Index(fields=["status", "severity", "number"], name="incident_by_status_severity"),
            models.Index(fields=["service", "severity", "number"], name="incident_by_service_severity"),
            models.Index(fields=["service", "status", "number"], name="incident_by_service_status"),
            models.Index(fields=["alert_group", "service", "status"], name="incident_by_alert_group"),
            models.Index(fields=["resolved_at"], name="incident_by_resolution"),
            *(
                models.Index(
                    fields=[name], name=f"incident_by_{name}", condition=Q((f"{name}__isnull", False))
                )
                for name in ("acknowledged_at", "escalate_at", "merged_into", "flapping_until")
            ),
        ]
        constraints = [
            models.CheckConstraint(
                name="incident_severity", condition=Q(severity__in=["SEV1", "SEV2", "SEV3"])
            ),
            models.CheckConstraint(
                name="incident_status", condition=Q(status__in=["open", "investigating", "resolved"])
            ),
            models.CheckConstraint(name="incident_has_title", condition=~Q(title="")),
            models.CheckConstraint(
                name="incident_resolved_after_opening",
                condition=Q(resolved_at__isnull=True) | Q(status="resolved", resolved_at__gte=F("opened_at")),
            ),
        ]

    def __str__(self) -> str:
        return self.id

    def get_absolute_url(self) -> str:
        return reverse("incident", args=[self.id])

    @property
    def id(self) -> str:
        return incident_id(self.number)

    @property
    def is_open(self) -> bool:
        return self.status != self.Status.RESOLVED

    @property
    def service_name(self) -> str:
        return self.service.name if self.service else ""

    def with_merged(self) -> list["Incident"]:
        """This one, and those merged into it."""
        return [self, *self.merged.select_related("service__owner").order_by("number")]

    def services(self) -> list[Service]:
        """Its own, and those of the incidents merged into it."""
        return list(dict.fromkeys(one.service for one in self.with_merged() if one.service))

    @property
    def unsent_count(self) -> int:
        return sum(self.unsent_alerts.values())

    @property
    def audit_columns(self) -> dict[str, Any]:
        """What files an audit entry under this incident."""
        return {"target": self.id, "service": self.service_name, "incident": self.id}

    @property
    def topic(self) -> str:
        """The live-update topic of this incident's own page."""
        return f"incident:{self.number}"


UNRESOLVED = [Incident.Status.OPEN, Incident.Status.INVESTIGATING]


def with_critical_alert(service: int | F) -> QuerySet[Incident]:
    """The service's open incidents in which a SEV1 alert is firing."""
    return Incident.objects.filter(
        service=service, status__in=UNRESOLVED, alerts__status="firing", alerts__severity="SEV1"
    )


class Runbook(models.Model):
    slug = models.CharField(max_length=MAX_SLUG, unique=True)
    title = models.CharField(max_length=MAX_TITLE)
    path = models.CharField(max_length=1000)  # within the folder that was loaded
    body = models.TextField()  # Markdown, without its front matter

    class Meta:
        ordering = ["slug"]
        constraints = [models.CheckConstraint(name="runbook_has_slug", condition=~Q(slug=""))]

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("runbook", args=[self.slug])
