"""The message that follows an incident's opening: its first finding, with a link to the remedy."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from approvals import operations
from approvals.models import Proposal, Status
from audit.rationales import for_the_record
from diagnosis.findings import queries
from diagnosis.models import Finding
from incidents.response.notifying import INCIDENT, MAX_LINE, AboutIncident, IncidentSubject
from integrations.excerpts import one_line
from notifications.models import Notification
from notifications.subjects import Audience, Message, queue

SUBJECT = "finding"
THIN, SURE = "thin", "sure"
PROPOSED_WITHIN_S = 3  # the investigation proposes the remedy just after, and that is the better link


def on_finding(finding: Finding, **signal: Any) -> None:
    """The first is sent. If its evidence was thin, so is the first that is not."""
    status = THIN if finding.thin else SURE
    told = Notification.objects.filter(subject_type=SUBJECT, subject_id=finding.incident_id)
    if not told.filter(subject_status__in=[status, SURE]).exists():
        after_s = PROPOSED_WITHIN_S if finding.remedy else 0
        queue(INCIDENT, finding.incident, status=status, after_s=after_s, subject=SUBJECT)


class FindingSubject(AboutIncident):
    events = [INCIDENT]
    digest_path = IncidentSubject.digest_path

    def is_obsolete(self) -> bool:
        finding = queries.current(self.incident)
        if not finding or not self.incident.is_open or self.incident.merged_into_id:
            return True
        return self.notification.subject_status == THIN and not finding.thin

    def audience(self) -> Audience:
        return replace(super().audience(), people=self.responders())

    def _link(self, remedy: dict[str, Any]) -> tuple[str, str]:
        label = operations.named(remedy["action"]).label
        for proposal in Proposal.objects.filter(status=Status.PENDING, action=remedy["action"]).defer(
            "evidence"
        ):
            if remedy["arguments"].items() <= proposal.arguments.items():
                return f"Review {label}", proposal.get_absolute_url()
        return (
            f"Propose {label}",
            f"{reverse('propose', args=[remedy['action']])}?{urlencode(remedy['arguments'])}",
        )

    def message(self, *, in_full: bool) -> Message:
        finding = self.incident.findings.all()[0]
        lines = [one_line(for_the_record(str(finding)), 2 * MAX_LINE), self.title]
        message = self.compose("Finding", lines, "info", in_full=in_full)
        if in_full and finding.remedy and finding.remedy["action"] in operations.registry:
            return replace(message, more=[self._link(finding.remedy)])
        return message
