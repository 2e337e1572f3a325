"""When a monitor should next repeat its alerts. A webhook does not give `repeat_interval`, so it is measured."""

from datetime import timedelta

from django.utils import timezone

from audit.recording import audited
from incidents.alerts.models import Repeat
from incidents.alerts.placing import key_of
from integrations.alerts.reports import Delivery

ASSUMED_S = 12 * 3600  # kube-prometheus's interval. Alertmanager's and Grafana's own is 4 hours
MIN_GAPS = 3  # fewer may be a retry, or the same delivery from each Alertmanager of a cluster
MAX_GAPS = 5
MIN_GAP_S = 0.9
MARGIN = timedelta(minutes=1)
KEEP = timedelta(days=30)


class Timing:
    """Of one delivery. Only the same firing alerts, sent again, show the interval; it holds for their route."""

    def __init__(self, delivery: Delivery, source: str) -> None:
        reports, now = [*delivery.reports, *delivery.watchdogs], timezone.now()
        firing = sorted(f"{one.fingerprint} {one.started_at}" for one in reports if one.status == "firing")
        route_key = key_of(source, delivery.route or "")
        key = key_of(route_key, delivery.group, str(delivery.left_out), str(delivery.ignored), *firing)
        known = Repeat.objects.in_bulk([key, route_key])
        same = known.get(key) or Repeat(key=key, heard_at=now)
        route = known.get(route_key) or Repeat(key=route_key)
        gap = (now - same.heard_at).total_seconds()
        if gap >= MIN_GAP_S and len(firing) == len(reports):  # an ending is sent early, so it is no repeat
            same.gaps = [*same.gaps, gap][-MAX_GAPS:]
        if len(same.gaps) >= MIN_GAPS:
            route.gaps = same.gaps
        same.heard_at = route.heard_at = now
        self.rows = [route, same]
        interval_s = max([*(route.gaps or [ASSUMED_S]), *same.gaps])
        self.due_at = now + timedelta(seconds=2 * interval_s) + MARGIN  # two repeats missed

    def save(self) -> None:
        """Once the delivery is stored, so that a retry after a failure is not taken for a repeat."""
        with audited():
            Repeat.objects.bulk_create(
                self.rows, update_conflicts=True, unique_fields=["key"], update_fields=["heard_at", "gaps"]
            )


def prune() -> None:
    Repeat.objects.filter(heard_at__lt=timezone.now() - KEEP).delete()
