"""`/metrics`, for Prometheus. Any web process answers for the whole installation."""

from collections import Counter
from collections.abc import Iterator

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.exceptions import AuthenticationFailed

from accounts.models import Role
from accounts.tokens import BearerAuthentication
from approvals.models import Proposal, Status
from core import metrics
from core.jobs import heartbeats, work
from core.models import Job


def _gauge(name: str, help_: str, label: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(name, help_, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _queues() -> Iterator[Metric]:
    now = timezone.now()
    length, age = (dict.fromkeys(heartbeats.WORKER_ROLES, 0.0) for _ in range(2))
    for kind in work.kinds():
        waiting = kind._default_manager.filter(state=Job.State.QUEUED, due_at__lte=now)
        found = waiting.aggregate(count=Count("pk"), oldest=Min("due_at"))
        length[kind.queue] += found["count"]
        age[kind.queue] = max(age[kind.queue], (now - (found["oldest"] or now)).total_seconds())
    yield _gauge("seconder_queue_length", "Jobs that wait for a worker.", "queue", length)
    yield _gauge("seconder_queue_age_seconds", "How long the oldest of them has waited.", "queue", age)


class Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from metrics.families()
        yield from _queues()
        running = Counter(heartbeats.living().values_list("role", flat=True))
        by_role = {role: float(running[role]) for role in heartbeats.ROLES}
        yield _gauge("seconder_processes", "Workers and schedulers that are running.", "role", by_role)
        waiting = {
            status.value: float(Proposal.objects.filter(status=status).count())
            for status in (Status.PENDING, Status.UNKNOWN)
        }
        yield _gauge("seconder_proposals_waiting", "Proposals that wait for a person.", "status", waiting)


@login_not_required
@require_safe
def scrape(request: HttpRequest) -> HttpResponse:
    """For SECONDER_METRICS_TOKEN, which opens nothing else, or for an admin's token."""
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if not (settings.METRICS_TOKEN and constant_time_compare(token, settings.METRICS_TOKEN)):
        try:
            user, _ = BearerAuthentication().authenticate_credentials(token)
        except AuthenticationFailed:
            detail = "Send SECONDER_METRICS_TOKEN, or an admin's token, as a bearer token.\n"
            return HttpResponse(detail, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
        user.require(Role.ADMIN)
    return HttpResponse(generate_latest(Installation()), content_type=CONTENT_TYPE_LATEST)
