from django.db import models
from django.db.models import F, Q

MAX_PERSON = 200
MAX_DETAIL = 200


class Shift(models.Model):
    """One person's time on call: for a service, for a team's services, or with neither, for everything."""

    person = models.CharField(max_length=MAX_PERSON)  # as the schedule spells it; they need no account
    role = models.CharField(max_length=MAX_DETAIL, blank=True)
    contact = models.CharField(max_length=MAX_DETAIL, blank=True)
    team = models.ForeignKey("accounts.Team", models.PROTECT, null=True, blank=True, related_name="+")
    service = models.ForeignKey("incidents.Service", models.PROTECT, null=True, blank=True, related_name="+")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [
            models.CheckConstraint(name="shift_ends_after_start", condition=Q(ends_at__gt=F("starts_at"))),
            models.CheckConstraint(name="shift_has_person", condition=~Q(person="")),
            models.CheckConstraint(
                name="shift_has_one_scope", condition=Q(team__isnull=True) | Q(service__isnull=True)
            ),
        ]

    def __str__(self) -> str:
        return f"{self.person} from {self.starts_at:%Y-%m-%d %H:%M}"
