"""An alert that is answered `accepted` is not taken for another, or for old news."""

from datetime import timedelta

import pytest
from django.utils import timezone

from incidents.alerts.models import Alert
from incidents.models import Service
from tests.support import factories
from tests.support.alerts import alert, at, delivery, pagerduty_event

FORMATS = ["generic", "alertmanager", "grafana", "pagerduty"]


def hence(**offset):
    return (timezone.now() + timedelta(**offset)).isoformat()


@pytest.fixture
def tell(monitor):
    """Tells of the one alert `disk`, in any format. `start` is for the formats that name a firing by it."""
    factories.service("orders")

    def tell(form, service, status="firing", time=None, start=None):
        time = time or hence()
        if form == "generic":
            body = {"id": "disk", "title": "Full", "service": service, "status": status, "time": time}
        elif form == "pagerduty":
            kind = "triggered" if status == "firing" else "resolved"
            body = pagerduty_event(kind, kind, 0, service={"summary": service})
            body["event"]["occurred_at"] = time
        else:
            times = {"startsAt": start or time, "endsAt": time}
            body = delivery(alert(service=service) | times | {"fingerprint": "disk", "status": status})
        assert monitor.deliver(body, f"{form}/")["accepted"] == 1

    return tell


@pytest.fixture
def states(incidents):
    return lambda: [(one["service"], one["alert_state"]) for one in incidents()]


@pytest.mark.parametrize("form", FORMATS)
def test_one_id_on_two_services_is_two_alerts(tell, states, form):
    for service in ["inventory", "orders", "unheard-of"] * 2:
        tell(form, service, time=at(0))
    assert states() == [("inventory", "firing"), ("orders", "firing"), (None, "firing")]
    assert Alert.objects.count() == 3
    tell(form, "orders", "resolved", at(5), start=at(0))
    # PagerDuty's ids are its own incidents', which can be moved from one service to another.
    others = "cleared" if form == "pagerduty" else "firing"
    assert states() == [("inventory", others), ("orders", "cleared"), (None, others)]


def test_one_delivery_holds_both_and_an_id_alone_ends_both(monitor, tell, states):
    both = [{"id": 1, "title": "Full", "labels": {"app": name}} for name in ("inventory", "orders")]
    monitor.deliver(both, "generic/")
    assert states() == [("inventory", "firing"), ("orders", "firing")]
    monitor.deliver({"id": 1, "status": "resolved"}, "generic/")
    assert states() == [("inventory", "cleared"), ("orders", "cleared")]
    monitor.deliver([{"id": 1, "status": "resolved"}, both[1]], "generic/")
    assert states() == [("inventory", "cleared"), ("orders", "firing")]


def test_an_ending_by_id_alone_may_arrive_first(monitor, tell, states):
    monitor.deliver({"id": "disk", "status": "resolved", "time": at(5)}, "generic/")
    tell("generic", "orders", time=at(0))
    assert states() == []


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("from_first_release", [False, True])
@pytest.mark.parametrize("meanwhile", ["nothing", "loaded", "renamed", "retired"])
def test_it_ends_whatever_became_of_its_service(tell, states, form, from_first_release, meanwhile):
    name = "later" if meanwhile == "loaded" else "orders"
    tell(form, name, time=at(0))
    if from_first_release:
        Alert.objects.update(scope="")
    orders = Service.objects.filter(name="orders")
    if meanwhile == "loaded":
        factories.service("later")
    elif meanwhile == "renamed":
        orders.update(name="sales", previous_names=["orders"])
    elif meanwhile == "retired":
        orders.update(retired_at=timezone.now())
    tell(form, name, "resolved", at(5), start=at(0))
    assert [state for _, state in states()] == ["cleared"]


def test_an_alert_from_the_first_release_hides_no_other_services(tell, states):
    tell("generic", "orders", time=at(0))
    Alert.objects.update(scope="")
    tell("generic", "orders", time=at(1))
    tell("generic", "inventory", time=at(2))
    tell("generic", "inventory", "resolved", at(3))
    assert (states(), Alert.objects.count()) == ([("orders", "firing"), ("inventory", "cleared")], 2)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("ahead", [30, 3600, 10**9])
def test_a_firing_after_an_ending_dated_in_the_future(tell, states, form, ahead):
    tell(form, "orders", time=at(0))
    tell(form, "orders", "resolved", hence(seconds=ahead), start=at(0))
    assert states() == [("orders", "cleared")]
    assert Alert.objects.get().ended_at <= timezone.now()
    tell(form, "orders")
    assert states() == [("orders", "firing")]


def test_the_same_firing_goes_on_after_such_an_ending(tell, states):
    tell("alertmanager", "orders", "resolved", hence(days=1), start=at(0))
    tell("alertmanager", "orders", time=at(0))
    assert states() == [("orders", "firing")]


@pytest.mark.parametrize("form", FORMATS)
def test_a_firing_dated_in_the_future_ends_and_fires_again(tell, states, form):
    wrong = hence(days=1)
    for _ in range(2):
        tell(form, "orders", time=wrong)
    tell(form, "orders", "resolved", start=wrong)
    assert (states(), Alert.objects.count()) == ([("orders", "cleared")], 1)
    tell(form, "orders")
    assert states() == [("orders", "firing")]


def test_a_clock_that_is_a_little_fast_still_puts_events_in_order(tell, states):
    for status, ahead in (("firing", 35), ("resolved", 55), ("firing", 45)):
        tell("generic", "orders", status, hence(seconds=ahead))
    assert states() == [("orders", "cleared")]
