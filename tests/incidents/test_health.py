from audit.models import Entry
from incidents import health
from incidents.models import Service
from tests.support import factories


def test_a_change_of_health_is_stored_and_audited_once(target):
    factories.service("unchecked", status="down")
    health.refresh_all()
    target.healthy.touch()
    health.refresh_all()
    health.refresh_all()
    assert dict(Service.objects.values_list("name", "status")) == {
        "inventory": "operational",
        "unchecked": "down",
    }
    assert Entry.objects.get().data == {"before": {"status": "down"}, "after": {"status": "operational"}}


def test_a_probe_leaves_a_restart_to_report_for_itself(target):
    health.set_status(target.service, "restarting", "")
    health.refresh_all()
    assert target.status == "restarting"


def test_a_slow_probe_does_not_overwrite_newer_news(target):
    as_it_was = Service.objects.get()
    target.healthy.touch()
    found = health.ask(as_it_was)
    health.set_status(target.service, "degraded", "")
    health.note(as_it_was, found)
    assert target.status == "degraded"
