import re

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError
from django.test import Client

from approvals import blockers
from approvals.freezes import freezing
from approvals.models import Freeze, Proposal
from audit.models import Entry
from integrations.executors import service_actions
from tests.approvals.entry_points import now
from tests.approvals.faults import audit_refusing
from tests.support import factories
from tests.support.target import propose_resolving, sign


@pytest.mark.parametrize("service", ["", "inventory"])
def test_nothing_is_signed_until_it_is_lifted(entry_point, proposal, approver, second, service):
    assert entry_point.freeze(approver, service).status < 300
    assert "Year-end close." in entry_point.read(second, proposal)
    assert (entry_point.sign(second, proposal).status, now(proposal).status) == (409, "pending")
    assert entry_point.lift(approver, Freeze.objects.get()).status == 200
    assert entry_point.sign(second, proposal).status == 200
    entries = Entry.objects.filter(event__startswith="freeze.").order_by("seq")
    assert [(one.event, one.actor, one.service, one.data["reason"]) for one in entries] == [
        ("freeze.set", "ada", service, "Year-end close."),
        ("freeze.lifted", "ada", service, "Year-end close."),
    ]


def test_it_holds_resolutions_but_not_refusals(entry_point, engineer, approver):
    factories.incident()
    entry_point.freeze(approver)
    proposal = propose_resolving(engineer)
    assert (entry_point.sign(approver, proposal).status, entry_point.refuse(approver, proposal).status) == (
        409,
        200,
    )


def test_another_services_freeze_matters_only_if_an_argument_names_it(
    entry_point, proposal, approver, target
):
    factories.service("orders")
    entry_point.freeze(approver, "orders")
    assert blockers.freeze_on(Proposal(service=target.service, arguments={"to": ["Orders"]}))
    assert entry_point.sign(approver, proposal).status == 200


def test_what_is_signed_and_not_begun_never_runs(entry_point, proposal, approver, target, workers):
    sign(approver, proposal)
    entry_point.freeze(approver)
    assert (now(proposal).status, target.status) == ("stale", "down")
    entry_point.lift(approver, Freeze.objects.get())
    workers.drain()
    assert (now(proposal).status, target.restarts) == ("stale", 0)


def test_a_run_that_has_begun_reports_its_outcome(proposal, approver, workers, monkeypatch):
    real = service_actions.execute

    def frozen_meanwhile(restart):
        freezing.freeze(user=approver, service="", reason="Year-end close.")
        return real(restart)

    monkeypatch.setattr(service_actions, "execute", frozen_meanwhile)
    sign(approver, proposal)
    workers.drain()
    assert now(proposal).status == "succeeded"


def test_who_may_set_and_lift(entry_point, engineer, approver, second, admin):
    assert "takes the approver or admin role" in entry_point.freeze(engineer).text
    assert "Say why" in entry_point.freeze(approver, reason="x").text
    assert "There is no service" in entry_point.freeze(approver, "nothing").text
    assert not Freeze.objects.exists()
    entry_point.freeze(approver)
    assert "already, by ada" in entry_point.freeze(second).text
    freeze = Freeze.objects.get()
    statuses = [entry_point.lift(person, freeze).status for person in (engineer, second, admin)]
    assert statuses == [403, 403, 200]


def test_a_double_tap_ends_on_the_freezes_page(approver, target):
    browser = factories.browser(approver)
    for service in ("", "inventory"):
        asked = {"service": service, "reason": "Year-end close."}
        assert [browser.post("/approvals/freezes/", asked).status_code for _ in range(2)] == [302, 302]
        assert (
            "already, by ada"
            in browser.post("/approvals/freezes/", asked | {"reason": "Another reason."}).text
        )
        lift = f"/freezes/{Freeze.objects.get().pk}/lift/"
        _, again = (browser.post(f"/approvals{lift}", follow=True) for _ in range(2))
        assert (again.status_code, "Nothing is frozen" in again.text) == (200, True)
        assert factories.api(approver).post(f"/api/v1{lift}").status_code == 404
    assert factories.events("freeze") == ["freeze.set", "freeze.lifted"] * 2


def test_whom_to_call_is_on_the_banner_and_not_in_the_audit_log(entry_point, proposal, approver, second):
    sign(approver, proposal)
    entry_point.freeze(approver, reason="Call +44 20 7946 0958 or dba@example.com. password=hunter2x")
    waiting = propose_resolving(proposal.requested_by, factories.incident().id)
    assert entry_point.sign(second, waiting).status == 409
    banner = factories.browser(second).get("/approvals/banners/").text
    assert "Call +44 20 7946 0958 or dba@example.com. password=[secret]" in banner
    entry_point.lift(approver, Freeze.objects.get())
    assert not re.search("7946 0958|dba@|hunter", str(list(Entry.objects.values())))


def test_it_shows_on_every_page_as_text(entry_point, proposal, admin):
    entry_point.freeze(admin, reason="<b>Year-end</b> close")
    browser = factories.browser(factories.user("max", "engineer", "admin"))
    pages = ["/", "/services/", "/incidents/", "/runbooks/", "/audit/", "/admin/", "/no-such-page/"]
    for url in [*pages, "/approvals/banners/", proposal.get_absolute_url()]:
        text = browser.get(url).text
        assert ("All writes are frozen" in text, "&lt;b&gt;Year-end" in text) == (True, True), url
    assert "frozen" not in Client().get("/", follow=True).text


def test_a_restricted_services_freeze_is_hidden_with_it(entry_point, approver, admin):
    factories.service("vault", owner="security", restricted=True)
    entry_point.freeze(admin, "vault")
    assert "vault" not in factories.browser(approver).get("/approvals/freezes/").text
    assert factories.api(approver).get("/api/v1/freezes/").json()["results"] == []
    assert factories.api(admin).get("/api/v1/freezes/").json()["results"][0]["service"] == "vault"
    hidden, absent = (entry_point.lift(approver, one) for one in (Freeze.objects.get(), Freeze(pk=999)))
    assert (hidden.status, "vault" in hidden.text, Freeze.objects.count()) == (absent.status, False, 1)


def test_no_freeze_without_its_record(entry_point, approver):
    with audit_refusing("freeze."), pytest.raises(IntegrityError):
        entry_point.freeze(approver)
    assert not Freeze.objects.exists()


def test_the_command(target, capsys):
    call_command("freeze", "Inventory", "--reason", "Migrating its data.")
    call_command("freeze", "--list")
    assert capsys.readouterr().out.count("Writes to inventory are frozen, by system:command-line") == 2
    with pytest.raises(CommandError, match="no freeze on everything"):
        call_command("freeze", "--lift")
    with pytest.raises(CommandError, match="Services: inventory"):
        call_command("freeze", "", "--lift")
    call_command("freeze", "inventory", "--lift")
    assert capsys.readouterr().out == "Nothing is frozen.\n"
