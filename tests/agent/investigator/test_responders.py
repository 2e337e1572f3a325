"""What responders type during an incident, through real turns."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from agent.models import Answer, Conversation
from approvals.models import Proposal
from incidents.models import Incident, Service
from incidents.notes.models import Note
from incidents.oncall.models import Shift
from tests.support import factories
from tests.support.chat import Chat
from tests.support.http import Reply
from tests.support.target import Shop, propose, sign, watch

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.fixture(autouse=True)
def no_answer_draws_a_warning(db):
    yield
    assert [(answer.text, answer.warnings) for answer in Answer.objects.all() if answer.warnings] == []


@pytest.fixture
def store(db, tmp_path):
    """INC-009, a SEV1, is on shop, which v2 broke. INC-006, a SEV2, is on payments."""
    shop = Shop(tmp_path, owner="web").create().deploy("v1", "v2")
    factories.incident(
        factories.service("payments", status="operational"), number=6, title="Refunds are late"
    )
    factories.incident(shop.service, number=9, severity="SEV1", title="Orders fail")
    return shop


@pytest.fixture
def page(store, engineer, workers):
    return Chat(engineer, workers, incident="INC-009")


def ask(chat, text):
    return chat.say(text).state["messages"][-1]


def lead(chat, text):
    return ask(chat, text)["text"].partition("\n")[0]


def proposed():
    return list(Proposal.objects.order_by("id").values_list("title", flat=True))


def test_errors_from_yesterday_are_those_of_the_askers_yesterday(store, engineer, workers):
    zone = ZoneInfo("Pacific/Auckland")
    midnight = datetime.combine(timezone.now().astimezone(zone).date(), time(), zone)
    times = {"too early": -DAY - HOUR, "dawn": -DAY + HOUR, "dusk": -HOUR, "too late": timedelta(seconds=1)}
    store.log.write_text(
        "".join(f"{(midnight + at).isoformat()} ERROR {name}\n" for name, at in times.items())
    )
    browser = factories.browser(engineer)
    browser.cookies["seconder_zone"] = zone.key
    url = browser.post("/chat/", {"text": "show me shop errors from yesterday"}).url
    workers.drain()
    assert [name for name in times if name in Answer.objects.get().text] == ["dawn", "dusk"]
    assert f"Read as: Errors of shop, {midnight - DAY:%-d %b}<" in browser.get(url).text


def test_the_overview_says_who_has_each_incident(store, chat, approver):
    Incident.objects.filter(number=6).update(assignee=approver)
    lines = ask(chat, "who has what?")["text"].splitlines()
    assert [line.rpartition(": ")[2] for line in lines if line.startswith("- ")] == [
        "Orders fail",
        "Refunds are late; ada has it",
    ]


def test_a_severity_narrows_the_incidents(store, chat):
    answer = ask(chat, "any SEV3 incidents?")
    assert (answer["read_as"], answer["text"]) == (
        "Open SEV3 incidents",
        "No open SEV3 incident is on record. [call 1]",
    )
    assert "INC-009" not in ask(chat, "any sev2s?")["text"]
    assert "INC-006" in chat.answers[-1]


def test_changing_a_severity_is_no_question_about_changes(store, chat):
    answer = ask(chat, "change the severity of INC-009 to SEV2")
    assert [one["target"] for one in answer["buttons"]] == ["/incidents/INC-009/edit/"]
    assert (Incident.objects.get(pk=9).severity, proposed()) == ("SEV1", [])


def test_a_word_that_it_cannot_place_stops_it(page):
    answer = ask(page, "how many users are affected?")
    assert (answer["understood"], page.calls) == (False, [])
    assert "“users”" in answer["text"]
    assert [one["target"] for one in answer["buttons"]] == [
        "/rank_causes incident_id=INC-009",
        "/get_incident incident_id=INC-009",
    ]
    assert ask(page, "shop errors in frankfurt")["buttons"][0]["target"] == (
        "/search_service_logs service=shop level=error query=frankfurt"
    )
    assert ask(page, "never restart shop on a Friday afternoon")["buttons"] == []


def test_two_questions_are_answered_in_order(store, chat):
    answer = ask(chat, "who owns shop and what version is it running?")
    assert answer["read_as"] == "Owner of shop; Version of shop"
    assert 0 < answer["text"].index("**web**") < answer["text"].index("**v2**")


def test_a_version_is_no_status(store, chat):
    assert lead(chat, "what version is shop running?").startswith(
        "**shop** runs **v2**, going by a deploy by mia"
    )
    assert "is not known: no deploy of it is on record" in lead(chat, "and payments?")
    store.deploy("")
    assert "its last deploy names none" in lead(chat, "which build is shop on")


def test_last_weeks_incidents_are_not_todays(store, chat):
    then = timezone.now() - 7 * DAY
    factories.incident(store.service, number=2, status="resolved", opened_at=then, resolved_at=then)
    factories.incident(
        store.service, number=1, status="resolved", opened_at=then - 8 * DAY, resolved_at=then - 8 * DAY
    )
    text = ask(chat, "were there any incidents last week?")["text"]
    assert [number for number in (1, 2, 6, 9) if f"INC-00{number}" in text] == [2]
    assert lead(chat, "how long did that one last?").startswith("INC-002 lasted")


@pytest.mark.parametrize("aside", ["any incidents on payments?", "show INC-6", "is payments up?"])
def test_this_incident_and_a_bare_note_mean_the_pages(page, aside):
    page.say(aside).say("note: support knows").say(aside).say("resolve this incident")
    assert (Note.objects.get().incident.id, proposed()) == ("INC-009", ["Resolve INC-009"])


def test_it_is_no_order_when_it_could_be_either_incident(page):
    answer = ask(page.say("show INC-6"), "resolve it")
    assert (proposed(), answer["buttons"][0]["target"]) == ([], "/resolve_incident incident_id=INC-006")


def test_from_a_rollback_to_how_it_was_fixed(page, store, approver, workers, clock):
    assert lead(page, "did it work?").startswith("Nothing has run through Seconder.")
    assert lead(page, "should we roll back?").startswith("I have proposed nothing.")
    page.say("yes")
    assert proposed() == ["Roll back shop from v2 to v1"]
    assert "waits for a signature" in ask(page, "did the rollback work?")["text"]
    assert lead(page, "what waits for me?").startswith("1 proposal is waiting. You can decide none")
    sign(approver, Proposal.objects.get())
    workers.drain()
    assert lead(page, "did it work?").startswith("**Whether it helped is not known yet.**")
    watch(workers, clock, 600, every=30)
    assert lead(page, "did it work?").startswith("**It helped.**")
    assert "asked for by erin, signed by ada" in ask(page, "who approved the rollback?")["text"]
    assert "Last reported: **shop**: rollback v1" in ask(page, "who rolled back shop?")["text"]
    assert "No earlier incident" in lead(page, "how was it fixed last time?")
    Incident.objects.filter(pk=9).update(status="resolved", resolved_at=timezone.now())
    assert "Roll back shop from v2 to v1" in ask(page, "how was that one fixed?")["text"]
    factories.incident(store.service, number=10)
    assert lead(page, "what fixed INC-10").startswith(
        "INC-010 is still open. The last before it was **INC-009**"
    )


def test_orders_carry_their_numbers(page):
    assert ask(page, "scale up shop")["buttons"][0]["target"] == "/scale_service name=shop replicas="
    assert ask(page, "scale shop to three replicas")["read_as"] == "Propose: scale shop, replicas 3"
    assert "I cannot propose that." in lead(page, "roll shop back to V7")
    assert page.calls[-1]["arguments"]["arguments"] == {"name": "shop", "version": "V7"}
    assert ask(page, "silence this for 2 hours")["read_as"] == "Propose: silence INC-009, minutes 120"
    assert [one.arguments for one in Proposal.objects.all()] == [{"name": "shop", "replicas": 3}]


def test_what_only_a_person_may_do_is_a_button(page, engineer):
    browser = factories.browser(engineer)
    engineer.teams.add(factories.team("web"))
    for text in ("draft an update", "assign this to kim", "merge it", "write a postmortem", "timeline",
                 "any follow-ups?", "open an incident", "approve it"):  # fmt: skip
        [button] = ask(page, text)["buttons"]
        assert (button["kind"], browser.get(button["target"]).status_code) == ("link", 200), text
    [button] = ask(page, "I'll take it")["buttons"]
    assert f'action="{button["target"]}"' in browser.get(Conversation.objects.get().get_absolute_url()).text
    assert lead(page, "who is on it?").startswith("Nobody has taken INC-009.")
    browser.post(button["target"])
    assert lead(page, "who is on it?").startswith("**erin** has INC-009, acknowledged")
    assert lead(page, "I'll take it").startswith("You have INC-009 already.")
    assert "Assigned to you: INC-009." in ask(page, "anything waiting for me?")["text"]
    assert lead(page, "my incidents").startswith("1 open incident is on record and assigned to you.")
    other = Chat(factories.user("sam", "engineer"), page.workers, incident="INC-009")
    assert ask(other, "ack")["buttons"][0]["label"] == "Assign INC-009"


def test_catching_up(page, chat, store, engineer):
    number = propose(engineer, "restart_service", name="shop").pk
    text = ask(page.say("note: support knows"), "catch me up")["text"]
    assert text.startswith("**INC-009** (SEV1, open) on shop: Orders fail")
    assert all(part in text for part in ("**shop** is down", "Restart shop", "deploy v2", "support knows"))
    assert lead(chat, "catch me up").startswith("2 incidents are open.")
    assert lead(chat, "what happened in the last hour?").startswith("2 incidents are on record in that time")
    assert lead(chat, "catch me up on shop").startswith("**INC-009**")
    assert "Restart shop" in ask(chat, f"status of proposal {number}")["text"]


def test_questions_lead_with_their_answer(page, store):
    now = timezone.now()
    Service.objects.filter(name="shop").update(status_since=now - 3 * HOUR)
    store.service.depends_on.add(Service.objects.get(name="payments"))
    store.service.changes.update(time=now - 3 * DAY)
    Incident.objects.get(pk=9).alerts.create(name="Errors", status="firing", source="generic", started_at=now)
    Shift.objects.create(person="Kim", starts_at=now + HOUR, ends_at=now + 3 * DAY)
    for text, expected in {
        "how long has shop been down?": f"**shop** has been down since {now - 3 * HOUR:%Y-%m-%d %H:%M} UTC (3 h ago).",
        "when did this start?": "INC-009 was opened",
        "how long has payments been up?": "**payments** has been operational since",
        "who owns shop?": "The team **web** owns shop.",
        "who owns this incident?": "Nobody has taken INC-009.",
        "what was the first error?": "The log of **shop** has 1 error, the first at 2025-01-31 14:05",
        "who did that?": "**mia** made the last change.",
        "what depends on payments?": "**payments** depends on no other service. **payments** is used by shop (down).",
        "who changed the config of payments?": "No configuration change was reported to **payments**",
        "what is affected by the sev1?": "**shop** is down.",
        "which alerts are firing?": "1 alert is firing.",
        "when was v1 deployed?": "1 deploy was reported",
        "who is on call?": "Nobody is on call now.",
        "who is on call tomorrow?": "On call at",
        "shop errors since the deploy": "No lines of **shop** match.",
        "shop errors since the restart": "I found no restart to count from.",
        "how many errors in shop?": "The log of **shop** has 1 error.",
    }.items():
        assert lead(page, text).startswith(expected), text
    assert "The last before that: **shop**: deploy v2" in ask(page, "any deploys today?")["text"]


def test_answers_hold_no_raw_json_or_configuration_keys(chat, server):
    server.on("*", Reply(status=503, json={"status": "down", "pool": 0}))
    factories.service("api", health={"url": server.url})
    assert lead(chat, "is api up?").startswith("**api** is down. Its health check says: HTTP 503. [call 1]")
    assert lead(chat, "api logs") == "api has no log source. [call 2]"


def test_a_measure_is_answered_by_its_own_metric_or_not_at_all(chat, server, monkeypatch):
    server.on("*", Reply(json={"status": "success", "data": {"result": []}}))
    monkeypatch.setenv("PROMETHEUS_URL", server.url)
    factories.service(
        metrics=dict.fromkeys(["queue_depth", *(f"m{n}" for n in range(5)), "latency_p95"], "up")
    )
    assert "- latency\\_p95" in ask(chat, "is inventory slow?")["text"]
    assert "queue" not in chat.answers[-1]
    assert "- queue\\_depth" in ask(chat, "what's the queue depth?")["text"]
    assert lead(chat, "cpu of inventory").startswith("**inventory** has no metric for cpu.")


def test_a_person_narrows_the_answer(store, chat):
    now = timezone.now()
    Shift.objects.create(person="Kim Park", starts_at=now - HOUR, ends_at=now + HOUR)
    Shift.objects.create(person="Ravi Rao", starts_at=now + HOUR, ends_at=now + DAY)
    assert lead(chat, "is kim on call?").startswith("**Kim Park** is on call now, until")
    assert lead(chat, "is ravi on call?").startswith(
        "**ravi** is not on call now. On call: **Kim Park**. Next: **Ravi Rao**, from"
    )
    assert lead(chat, "what did mia deploy?").startswith("2 deploys were reported by mia")
    assert lead(chat, "what did kim deploy?").startswith("No deploy was reported by kim")


def test_the_oldest_incident_comes_first_when_asked_for(store, chat):
    Incident.objects.filter(number=6).update(opened_at=timezone.now() - 9 * DAY)
    text = ask(chat, "what's the oldest open incident?")["text"]
    assert text.index("INC-006") < text.index("INC-009")


def test_a_symptom_starts_with_its_own_first_line(store, chat):
    store.log.write_text(
        "2025-01-31T10:00:00Z ERROR disk is full\n2025-01-31T11:00:00Z ERROR upstream timeout\n"
    )
    assert "1 “timeout” line, the first at 2025-01-31 11:00" in lead(
        chat, "when did the timeouts start on shop?"
    )


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("order me a pizza", ["/help"]),
        ("flush shop", ["/get_service_status name=shop"]),
        (
            "shop errors in staging",
            ["/search_service_logs service=shop level=error query=staging", "/get_service_status name=shop"],
        ),
        (
            "why did bob restart shop?",
            ["/list_proposals service=shop", "/rank_causes service=shop", "/get_service_status name=shop"],
        ),
    ],
)
def test_only_commands_that_come_near_are_offered(store, chat, text, offered):
    assert [button["label"] for button in ask(chat, text)["buttons"]] == offered
