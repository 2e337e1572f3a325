"""A service whose health check passes while a critical alert fires is failing."""

import pytest

from incidents import queries
from incidents.models import Incident, Service
from tests.support import factories
from tests.support.alerts import Monitor, alert


@pytest.fixture
def monitor(db):
    return Monitor()


@pytest.mark.parametrize(
    ("status", "severity", "condition"),
    [
        ("operational", "critical", "failing"),
        ("unknown", "critical", "failing"),
        ("operational", "warning", "operational"),
        ("down", "critical", "down"),
        ("degraded", "critical", "degraded"),
        ("restarting", "critical", "restarting"),
    ],
)
def test_a_critical_alert_overrules_only_a_health_check_that_sees_nothing(
    monitor, engineer, status, severity, condition
):
    service, other = factories.service(status=status), factories.service("orders", status="operational")
    monitor.send(alert(severity=severity), alert("Over", severity="critical", end=5))
    assert service.condition == queries.service(engineer, "inventory").condition == condition
    assert (Service.objects.get(pk=service.pk).status, other.condition) == (status, "operational")


def test_it_ends_with_the_alert_or_its_incident(monitor):
    service = factories.service(status="operational")
    monitor.send(alert(severity="critical"), alert("Slow"))
    monitor.send(alert(severity="critical", end=5))
    assert service.condition == "operational"
    monitor.send(alert(severity="critical", start=9))
    assert service.condition == "failing"
    Incident.objects.update(status="resolved")
    assert service.condition == "operational"


def test_a_list_takes_one_query(engineer, django_assert_num_queries):
    for name in "abc":
        factories.service(name)
    with django_assert_num_queries(1):
        assert [one.condition for one in queries.services(engineer)] == ["unknown"] * 3
