from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import IntegrityError, connection

from agent import prompt
from agent.tools import registry
from approvals.models import Decision, Execution, Proposal
from audit.models import Entry
from core.text import digest as digest_of
from tests.approvals.entry_points import now, page_of
from tests.approvals.faults import audit_refusing, reconfigure
from tests.support import factories
from tests.support.models import call
from tests.support.target import RATIONALE, Target, propose_resolving, propose_restart


def untouched(proposal, target):
    unsigned = not Decision.objects.exists() and not Execution.objects.exists()
    return unsigned and (now(proposal).status, target.status, target.restarts) == ("pending", "down", 0)


def test_a_signature_restarts_and_everyone_is_recorded(entry_point, proposal, approver, target, workers):
    assert entry_point.sign(approver, proposal).status == 200
    assert (now(proposal).status, target.status, target.restarts) == ("approved", "restarting", 0)
    workers.drain()
    assert (now(proposal).status, target.status, target.restarts) == ("succeeded", "operational", 1)
    entries = Entry.objects.filter(proposal=proposal.pk).order_by("seq")
    assert [(entry.event, entry.actor) for entry in entries] == [
        ("proposal.created", "erin"),
        ("proposal.approved", "ada"),
        ("action.started", "system:executor"),
        ("action.succeeded", "system:executor"),
    ]
    last = entries.last().data
    assert (last["requested_by"], last["approved_by"], last["rationale"]) == (["erin"], ["ada"], RATIONALE)
    assert (last["before"], last["after"]) == ({"status": "down"}, {"status": "operational"})
    assert last["executed_by"]


def test_resolving_happens_in_the_signatures_transaction(entry_point, engineer, approver):
    incident = factories.incident()
    proposal = propose_resolving(engineer)
    assert entry_point.sign(approver, proposal).status == 200
    incident.refresh_from_db()
    assert (incident.status, now(proposal).status) == ("resolved", "succeeded")


def test_a_bad_rationale_changes_nothing(entry_point, proposal, approver, target):
    invisible = ["a" + "\u200b" * 9, "\u3164" * 9, "a" + "\ufe0f" * 9, "a" + "\u2800" * 9]
    for rationale in ["", " " * 9, "ok", "a       b", "?!.,;:-_…", "x" * 2001, *invisible]:
        assert entry_point.sign(approver, proposal, rationale=rationale).status == 400, ascii(rationale)
        assert entry_point.refuse(approver, proposal, rationale).status == 400
    assert untouched(proposal, target)


@pytest.mark.parametrize("rationale", ["Pool 100", "x" * 2000, "接続プールが枯渇した", "पूल भर गया है"])
def test_a_rationale_may_be_in_any_script(entry_point, proposal, approver, rationale):
    assert entry_point.sign(approver, proposal, rationale=rationale).status == 200
    assert Decision.objects.get().rationale == rationale


def test_a_wrong_digest_changes_nothing(entry_point, proposal, approver, target):
    for digest in ("", "0" * 64, proposal.digest[:-1]):
        assert entry_point.sign(approver, proposal, digest=digest).status == 409
    assert untouched(proposal, target)


def test_self_approval_changes_nothing(entry_point, target):
    both = factories.user("max", "engineer", "approver", "admin")
    proposal = propose_restart(both)
    assert entry_point.sign(both, proposal).status == 403
    entry_point.act(both, proposal, "withdraw")
    assert target.restarts == 0
    assert not Decision.objects.exists()


def test_self_approval_where_allowed_is_recorded_as_such(entry_point, target):
    reconfigure(target.service, approval={"self_approval": True})
    both = factories.user("max", "engineer", "approver")
    assert entry_point.sign(both, propose_restart(both)).status == 200
    assert Entry.objects.get(event="proposal.approved").data["self_approval"] is True


def test_only_an_approver_decides(entry_point, proposal, target):
    for role in ("engineer", "auditor", "admin", "sender"):
        person = factories.user(role, role)
        assert entry_point.sign(person, proposal).status == entry_point.refuse(person, proposal).status == 403
    assert untouched(proposal, target)


def test_calling_the_write_directly_changes_nothing(target, workers):
    everything = factories.api(factories.user("max", "engineer", "approver", "admin"))
    assert everything.post("/api/v1/tools/restart_service/", {"name": "inventory"}).status_code in (403, 404)
    workers.drain()
    assert (target.restarts, target.status, Proposal.objects.count()) == (0, "down", 0)


def test_one_refusal_ends_it(entry_point, proposal, approver, second, target):
    reconfigure(target.service, approval={"quorum": 2})
    entry_point.sign(approver, proposal)
    assert entry_point.refuse(second, proposal).status == 200
    assert "bo refused it, so nothing was run: The cause is upstream." in now(proposal).outcome
    assert entry_point.sign(factories.user("cy", "approver"), proposal).status == 409
    assert entry_point.refuse(approver, proposal).status == 409
    assert factories.events("proposal.") == ["proposal.created", "proposal.signed", "proposal.rejected"]


def test_a_quorum_takes_distinct_people(entry_point, proposal, approver, second, target):
    reconfigure(target.service, approval={"quorum": 2})
    assert [entry_point.sign(approver, proposal).status for _ in range(2)] == [200, 409]
    assert now(proposal).status == "pending"
    assert entry_point.sign(second, proposal).status == 200
    assert now(proposal).status == "approved"


def test_a_signature_stops_counting_with_its_right(entry_point, proposal, approver, second, target):
    reconfigure(target.service, approval={"quorum": 2})
    entry_point.sign(approver, proposal)
    approver.is_active = False
    approver.save()
    entry_point.sign(second, proposal)
    assert now(proposal).status == "pending"


def test_a_failed_audit_insert_rolls_the_signature_back(entry_point, proposal, approver, target, workers):
    with audit_refusing("proposal.approved"), pytest.raises(IntegrityError):
        entry_point.sign(approver, proposal)
    workers.drain()
    assert untouched(proposal, target)
    assert entry_point.sign(approver, proposal).status == 200


def test_a_failed_audit_insert_rolls_a_resolution_back(entry_point, engineer, approver):
    incident = factories.incident()
    proposal = propose_resolving(engineer)
    with audit_refusing("action.succeeded"), pytest.raises(IntegrityError):
        entry_point.sign(approver, proposal)
    incident.refresh_from_db()
    assert (incident.status, now(proposal).status) == ("open", "pending")
    assert factories.events("proposal.") == ["proposal.created"]


@pytest.mark.usefixtures("transactional_db")
def test_twenty_simultaneous_approvals_run_one_restart(proposal, target, workers):
    people = [factories.user(f"approver{number}", "approver") for number in range(10)]
    fields = {"do": "approve", "rationale": RATIONALE, "digest": proposal.digest}
    calls = [(factories.browser(person), proposal.get_absolute_url()) for person in people]
    calls += [(factories.api(person), f"/api/v1/proposals/{proposal.pk}/approve/") for person in people]
    together = Barrier(len(calls))

    def approve(client, url):
        together.wait()
        try:
            return client.post(url, fields).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        statuses = sorted(pool.map(approve, *zip(*calls, strict=True)))
    workers.drain()
    assert statuses[0] in (200, 302)
    assert statuses[1:] == [409] * 19
    assert (target.restarts, Decision.objects.count()) == (1, 1)


def test_with_nobody_eligible_both_cures_are_shown(proposal, engineer):
    notice = factories.api(engineer).get(f"/api/v1/proposals/{proposal.pk}/").json()["notice"]
    for text in (notice, page_of(engineer, proposal)):
        assert "Nobody is eligible" in text
        assert "seconder adduser NAME --role approver" in text
        assert "self_approval: true" in text
    factories.user("ada", "approver")
    assert "Nobody is eligible" not in page_of(engineer, proposal)


def test_a_restricted_services_proposal_does_not_exist_for_outsiders(entry_point, approver, tmp_path):
    Target(tmp_path, "vault", owner="security", restricted=True).create()
    insider = factories.user("ina", "engineer", teams=["security"])
    proposal = propose_restart(insider, "vault")
    assert "--team security" in page_of(insider, proposal)
    for answer in (entry_point.sign(approver, proposal), entry_point.refuse(approver, proposal)):
        assert answer.status == 404
        assert "vault" not in answer.text
    assert "vault" not in factories.browser(approver).get("/approvals/").text
    assert factories.api(approver).get("/api/v1/proposals/").json()["results"] == []
    assert entry_point.sign(factories.user("sam", "approver", teams=["security"]), proposal).status == 200


def test_only_the_signing_teams_decide(entry_point, proposal, approver, engineer, target):
    reconfigure(target.service, approval={"teams": ["DBA", "sre"]})
    assert "--team DBA" in entry_point.read(engineer, proposal)
    for answer in (entry_point.sign(approver, proposal), entry_point.refuse(approver, proposal)):
        assert (answer.status, "in the team DBA or sre" in answer.text) == (403, True)
    assert untouched(proposal, target)
    approver.teams.add(factories.team("dba"))
    assert entry_point.sign(approver, proposal).status == 200


def test_rights_are_those_of_the_moment_of_signing(entry_point, proposal, approver, target, monkeypatch):
    def revoked_during_the_health_check(service):
        type(approver).objects.filter(pk=approver.pk).update(is_approver=False, is_auditor=True)

    monkeypatch.setattr("incidents.health.refresh", revoked_during_the_health_check)
    assert entry_point.sign(approver, proposal).status == 403
    assert untouched(proposal, target)


def test_a_right_lost_after_signing_stops_the_run(entry_point, proposal, approver, target, workers):
    entry_point.sign(approver, proposal)
    approver.is_approver = False
    approver.save()
    workers.drain()
    assert (now(proposal).status, target.status, target.restarts) == ("stale", "down", 0)


def test_a_quorum_shows_its_count_and_a_signer_may_still_refuse(
    entry_point, proposal, approver, second, target
):
    reconfigure(target.service, approval={"quorum": 3, "self_approval": True})
    entry_point.sign(approver, proposal)
    assert "needs 3 signatures, and only 2 can be had" in entry_point.read(second, proposal)
    page = page_of(approver, proposal)
    assert ("1 of 3" in page, "Can sign: bo." in page, "Sign:" in page) == (True, True, False)
    seen = factories.api(approver).get(f"/api/v1/proposals/{proposal.pk}/").json()
    assert (seen["signatures_needed"], seen["may"]) == (2, ["reject"])
    assert (entry_point.refuse(approver, proposal).status, now(proposal).status) == (200, "rejected")


def test_a_lowered_quorum_runs_nothing_until_a_signer_confirms(entry_point, proposal, approver, target):
    reconfigure(target.service, approval={"quorum": 2})
    entry_point.sign(approver, proposal)
    reconfigure(target.service, approval={"quorum": 1})
    assert now(proposal).status == "pending"
    assert (entry_point.sign(approver, proposal).status, now(proposal).status) == (200, "approved")


def test_a_restart_cools_down(entry_point, proposal, engineer, approver, target, workers, clock):
    entry_point.sign(approver, proposal)
    workers.drain()
    target.healthy.unlink()
    again = propose_restart(engineer)
    assert "cool-down ends at" in entry_point.read(approver, again)
    assert (entry_point.sign(approver, again).status, now(again).status) == (409, "pending")
    clock.advance(60)
    assert entry_point.sign(approver, again).status == 200


def test_a_restart_that_could_not_run_needs_no_cool_down(engineer, approver, target, workers, entry_point):
    reconfigure(target.service, restart={"command": ["false"]})
    entry_point.sign(approver, propose_restart(engineer))
    workers.drain()
    assert factories.events("action.")[-1] == "action.failed"
    assert entry_point.sign(approver, propose_restart(engineer)).status == 200


def test_a_denied_signature_leaves_a_trace(entry_point, proposal, engineer, approver):
    entry_point.sign(engineer, proposal)
    entry_point.sign(approver, proposal, digest="0" * 64)
    entries = Entry.objects.filter(proposal=proposal.pk, event__startswith="access.").order_by("seq")
    assert [(one.actor, one.data["code"]) for one in entries] == [
        ("erin", "self_approval"),
        ("ada", "wrong_digest"),
    ]


def test_the_log_holds_all_that_the_digest_covers(chat, model, target):
    target.log.write_text(
        "2025-01-31T14:05:00Z ERROR login of amy@example.com failed, password=hunter2hunter2\n"
    )
    model.will(
        call("search_service_logs", service="inventory"),
        call("restart_service", name="inventory", reason="It is down."),
    )
    chat.say("Fix inventory")
    proposal, entry = Proposal.objects.get(), Entry.objects.get(event="proposal.created")
    logged = entry.data | {"id": entry.proposal, "target": entry.target, "requested_by": entry.actor}
    assert digest_of({name: logged[name] for name in proposal.signed_content()}) == proposal.digest
    assert "login of" in entry.data_text
    assert "hunter2" not in entry.data_text
    assert (logged["model"], logged["prompt_version"]) == ("openai:scripted", prompt.VERSION)
    assert logged["tool_digest"] == registry.tools["restart_service"].digest
