from django.utils import timezone

from audit.models import Entry
from incidents import health
from incidents.models import Service
from integrations.health import Health
from tests.support import factories
from tests.support.programs import eventually


def check_all(checks=None):
    for thread in (checks or health.Checks(0)).start_due():
        thread.join()


def test_a_change_of_health_is_stored_and_audited_once(target, transactional_db):
    factories.service("unchecked", status="down")
    check_all()
    target.healthy.touch()
    check_all()
    check_all()
    assert dict(Service.objects.values_list("name", "status")) == {
        "inventory": "operational",
        "unchecked": "down",
    }
    assert Entry.objects.get().data == {"before": {"status": "down"}, "after": {"status": "operational"}}


def test_a_service_that_stays_down_shows_its_latest_failure(target):
    health.set_status(target.service, "down", "HTTP 503")
    since = target.service.status_since
    health.note(target.service, Health("down", "Connection refused"))
    assert Service.objects.values_list("status_detail", "status_since").get() == ("Connection refused", since)


def test_a_probe_leaves_a_restart_to_report_for_itself(target, transactional_db):
    health.set_status(target.service, "restarting", "")
    check_all()
    assert target.status == "restarting"


def test_a_slow_probe_does_not_overwrite_newer_news(target):
    as_it_was = Service.objects.get()
    target.healthy.touch()
    found = health.ask(as_it_was)
    health.set_status(target.service, "degraded", "")
    health.note(as_it_was, found)
    assert target.status == "degraded"


def test_a_hung_check_delays_no_other_and_is_not_started_twice(target, transactional_db, tmp_path):
    hang = ["sh", "-c", "echo >> begun; until [ -e released ]; do sleep 0.05; done"]
    factories.service("hung", health={"command": hang, "cwd": str(tmp_path), "timeout_s": 60})
    checks = health.Checks(0)
    threads = checks.start_due()
    for change, status in [(target.healthy.touch, "operational"), (target.healthy.unlink, "down")]:
        change()
        eventually(lambda: threads.extend(checks.start_due()) or target.status == status)  # noqa: B023
    assert Service.objects.get(name="hung").status == "unknown"
    (tmp_path / "released").touch()
    for thread in threads:
        thread.join()
    assert (Service.objects.get(name="hung").status, (tmp_path / "begun").read_text()) == (
        "operational",
        "\n",
    )


def test_a_check_waits_for_its_interval(target, transactional_db):
    checks = health.Checks(3600)
    check_all(checks)
    assert checks.start_due() == []


def test_a_retired_service_is_not_probed(target):
    target.service.retired_at = timezone.now()
    target.service.save()
    assert (health.Checks(0).start_due(), health.ask(target.service)) == ([], None)
