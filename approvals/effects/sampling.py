"""One look at a proposal's services, as all who can read the proposal may see them."""

import logging
from datetime import datetime

from django.db.models import Count, Q

from approvals import hooks, rules
from approvals.effects.judging import Sample
from approvals.models import Proposal, Watch
from approvals.operations.tool import viewer_of
from core.text import shorten, storable
from incidents import readers
from incidents.alerts.models import Alert
from incidents.models import UNRESOLVED, Service
from masking import mask_personal, mask_secrets

logger = logging.getLogger(__name__)

MAX_DEPENDENTS = 20
MAX_ANOMALIES = 20
MAX_ANOMALY = 200


def watched(proposal: Proposal) -> list[Service]:
    of_incident = [proposal.incident.service] if proposal.incident and proposal.incident.service else []
    return list(dict.fromkeys([*rules.services_of(proposal), *of_incident]))


def from_records(watch: Watch) -> Sample:
    proposal = watch.proposal
    ids = [service.pk for service in watched(proposal)]
    hidden = readers.hidden_from_some(proposal.service)
    checked = Service.objects.filter(config__has_key="health", retired_at=None).exclude(name__in=hidden)
    dependents = checked.filter(depends_on__in=ids).exclude(pk__in=ids).distinct()
    theirs = Q(incident__service__in=ids)
    old = Q(incident=proposal.incident) if proposal.incident else Q(incident__status__in=UNRESOLVED) & theirs
    alerts = Alert.objects.filter(old | theirs & Q(pk__gt=watch.last_alert))
    counts = dict(alerts.values_list("status").annotate(Count("pk")))
    return Sample(
        health=dict(checked.filter(pk__in=ids).values_list("name", "status")),
        dependents=dict(dependents.values_list("name", "status")[:MAX_DEPENDENTS]),
        alerts=counts.get(Alert.Status.FIRING, 0) + counts.get(Alert.Status.SILENCED, 0),
        vanished=counts.get(Alert.Status.VANISHED, 0),
    )


def anomalies(proposal: Proposal, since: datetime) -> list[str] | None:
    """Slow. None if they cannot be told for any of its services."""
    if not hooks.anomalies:
        return None
    viewer = viewer_of(proposal)
    try:
        each = [hooks.anomalies(viewer, one, proposal.incident, since) for one in rules.services_of(proposal)]
    except Exception:  # health and alerts are still worth watching
        logger.exception("Could not read the anomalies behind proposal %s", proposal.pk)
        return None
    if all(found is None for found in each):
        return None
    texts = list(dict.fromkeys(text for found in each for text in found or []))[:MAX_ANOMALIES]
    return [shorten(mask_personal(mask_secrets(storable(text))), MAX_ANOMALY) for text in texts]
