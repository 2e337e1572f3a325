from datetime import timedelta

import pytest
from django.utils import timezone
from pydantic import ValidationError

from core.errors import Conflict, Refusal
from integrations.actions import Rollback, Scale
from tests.approvals.entry_points import now
from tests.approvals.faults import reconfigure
from tests.support import factories
from tests.support.http import Reply
from tests.support.target import Shop, propose, sign


def roll_back(person, **arguments):
    return propose(person, "rollback_service", name="shop", **arguments)


def scale(person, replicas):
    return propose(person, "scale_service", name="shop", replicas=replicas)


def test_a_rollback_names_its_versions_runs_once_and_is_a_change(shop, engineer, carry_out):
    proposal = roll_back(engineer)
    assert (proposal.title, proposal.arguments["version"]) == ("Roll back shop from v2 to v1", "v1")
    assert "From: v2, deployed by mia at" in proposal.how
    assert (carry_out(proposal).status, shop.ran, shop.status) == ("succeeded", ["v1"], "operational")
    change = shop.service.changes.first()
    assert (change.kind, change.version, change.proposal) == ("rollback", "v1", proposal.pk)


@pytest.mark.parametrize(
    ("history", "wanted"),
    [
        ("v1 v2 v3", "v2"),
        ("v1 v2 v2", "v1"),
        ("v1 v2 v3 <v2", "v1"),
        ("v1 v2 <v1 v3", "v1"),
        ("v1 v2 v1 v3", "v1"),  # the deploy tool called its rollback a deploy
        ("v1 v2 < v3", "v1"),  # it did not say to what
        ("v1 v2 <v1 v2 v3", "v1"),
        ("v1 v2 ?", "v2"),  # the last deploy did not say of what
        ("v1 v2 <v1", None),
        ("v1 v2 v3 <v1", None),
        ("v1 <v0", None),
        ("v1", None),
        ("", None),
    ],
)
def test_the_default_is_the_last_version_that_was_not_rolled_back(tmp_path, engineer, history, wanted):
    shop = Shop(tmp_path).create()
    for word in history.split():
        shop.deploy(word.strip("<?"), kind="rollback" if "<" in word else "deploy")
    if wanted:
        assert roll_back(engineer).arguments["version"] == wanted
    else:
        with pytest.raises(Conflict, match=r"was rolled back|No earlier version"):
            roll_back(engineer)


def test_a_version_that_was_rolled_back_can_be_named_and_is_cautioned_against(shop, engineer):
    shop.deploy("v1", kind="rollback")
    assert "v2 was itself rolled back." in str(roll_back(engineer, version="v2").evidence[0])


@pytest.mark.parametrize(
    ("version", "said"), [("v9", "Versions: v1"), ("v2", "runs v2 already"), (1.10, "valid string")]
)
def test_only_another_version_on_record_will_do(shop, engineer, version, said):
    with pytest.raises(Refusal, match=said):
        roll_back(engineer, version=version)


@pytest.mark.parametrize("version", ["--force", "1; true", "$(true)", "a/../b", "a b", "${HOME}"])
def test_a_recorded_version_that_is_more_than_a_name_is_not_passed_on(shop, engineer, version):
    shop.deploy(version, "v3")
    with pytest.raises(Conflict, match="cannot be passed on"):
        roll_back(engineer)


def test_a_newer_deploy_makes_it_stale_and_a_late_report_does_not(shop, engineer, approver, workers):
    proposal = roll_back(engineer)
    shop.service.changes.create(kind="deploy", version="v0", time=timezone.now() - timedelta(days=1))
    sign(approver, proposal)
    shop.deploy("v3")
    workers.drain()
    assert (now(proposal).status, shop.ran) == ("stale", [])


@pytest.mark.parametrize("section", ["rollback", "scale"])
def test_removing_its_section_makes_it_stale(shop, engineer, approver, section):
    proposal = roll_back(engineer) if section == "rollback" else scale(engineer, 2)
    reconfigure(shop.service, **{section: None})
    with pytest.raises(Conflict, match="edited in the services file"):
        sign(approver, proposal)


def test_a_rollback_that_does_not_cure_has_still_run(shop, engineer, carry_out):
    shop.deploy("v3")
    done = carry_out(roll_back(engineer))
    assert (done.status, done.outcome.endswith("shop is down.")) == ("succeeded", True)


@pytest.mark.parametrize(
    ("call", "path", "body"),
    [
        ({"url": "/to/{version}"}, "/to/a%2Fb", None),
        ({"url": "/to"}, "/to", {"version": "a/b"}),
        ({"url": "/to", "json": {"refs": ["tags/{version}", 1]}}, "/to", {"refs": ["tags/a/b", 1]}),
    ],
)
def test_a_request_carries_the_version(shop, server, engineer, carry_out, call, path, body):
    server.on("*", Reply(200))
    shop.deploy("a/b", "v3")
    reconfigure(shop.service, rollback={"http": call | {"url": server.url + call["url"]}}, health=None)
    carry_out(roll_back(engineer))
    (request,) = server.requests
    assert (request.path, request.json if request.body else None) == (path, body)


@pytest.mark.parametrize(
    ("kind", "section", "said"),
    [
        (Rollback, {"command": ["./undo"]}, "where it belongs"),
        (Rollback, {"command": ["sh", "-c", "./undo ${version}"]}, "where it belongs"),
        (Rollback, {"command": ["./{version}"]}, "cannot name the program"),
        (Rollback, {"http": {"url": "http://127.0.0.1/", "json": {"to": "last"}}}, "where it belongs"),
        (Scale, {"command": ["./scale", "{replicas}"]}, "max"),
        (Scale, {"command": ["./scale", "{replicas}"], "min": 3, "max": 2}, "above"),
        (Scale, {"kubernetes": {"kind": "DaemonSet", "name": "web"}, "max": 2}, "cannot be scaled"),
    ],
)
def test_a_section_that_could_not_do_what_it_says_is_refused(kind, section, said):
    with pytest.raises(ValidationError, match=said):
        kind.model_validate(section)


def test_a_count_is_sent_as_a_number_or_a_variable():
    sent = Scale(http={"url": "http://127.0.0.1/", "json": {"n": "{replicas}"}}, max=5).filled(3)
    assert sent.http.content == '{"n": 3}'
    assert Scale(command=["./scale"], env={"N": "{replicas}"}, max=5).filled(3).env == {"N": "3"}


def test_scaling_shows_the_count_on_record(shop, engineer, carry_out):
    assert carry_out(scale(engineer, 3)).title == "Scale shop to 3"
    proposal = scale(engineer, 0)
    assert (proposal.title, "serves nobody" in str(proposal.evidence[0])) == ("Scale shop from 3 to 0", True)
    shop.deploy("5", kind="scale")
    with pytest.raises(Conflict, match="Something else has scaled"):
        carry_out(proposal)
    assert shop.ran == ["3"]


@pytest.mark.parametrize("replicas", [11, -1, 1.5, False, "many"])
def test_a_count_outside_the_limits_is_refused(shop, engineer, replicas):
    with pytest.raises(Refusal, match="replicas"):
        scale(engineer, replicas)


def test_cool_downs_and_track_records_go_by_action_and_service(shop, engineer, approver, carry_out, clock):
    reconfigure(shop.service, approval={"cooldown_s": 60})
    carry_out(scale(engineer, 3))
    again = scale(engineer, 4)
    with pytest.raises(Conflict, match="cool-down"):
        sign(approver, again)
    assert "Ran once" in factories.api(approver).get(f"/api/v1/proposals/{again.pk}/").text
    assert carry_out(roll_back(engineer)).status == "succeeded"
