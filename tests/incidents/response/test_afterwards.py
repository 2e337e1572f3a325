"""Status updates, follow-ups and the postmortem."""

import pytest

from core.web import markdown
from incidents.response.models import Postmortem
from tests.support import factories
from tests.support.target import propose_restart, sign

URL, PAGE = "/api/v1/incidents/INC-001/", "/incidents/INC-001/"


@pytest.fixture
def browser(engineer):
    return factories.browser(engineer)


def test_an_update_starts_from_the_records_and_is_sent_once(
    channels, target, engineer, approver, browser, api, wait
):
    channels.set(stakeholders={"events": ["update"]})
    factories.incident(target.service, assignee=engineer)
    proposal = propose_restart(engineer)
    assert "Restart inventory: waits for a signature." in browser.get(f"{PAGE}updates/").text
    sign(approver, proposal)
    wait()
    draft = browser.get(f"{PAGE}updates/").text
    for fact in (
        "INC-001 (SEV2): Stock lookups fail",
        "erin is working on it",
        "inventory is operational",
        "Restart inventory: succeeded",
    ):
        assert fact in draft
    for _ in range(2):
        browser.post(f"{PAGE}updates/", {"text": "Lookups work again.\r\nNext update at noon."})
    wait()
    [sent] = channels.messages("stakeholders")
    assert sent["message"].splitlines()[1:] == ["From erin:", "Lookups work again.", "Next update at noon."]
    assert [one["author"] for one in api.get(f"{URL}updates/").json()["results"]] == ["erin"]
    api.post(f"{URL}resolve/", {"rationale": "The restart cured it."})
    assert "It is resolved, after" in browser.get(f"{PAGE}updates/").text


@pytest.mark.parametrize("form", ["updates", "followups", "postmortem/edit"])
def test_text_that_names_a_restricted_service_is_refused_and_kept_in_the_form(inventory, vault, form):
    factories.incident(inventory)
    member = factories.browser(factories.user("sam", "engineer", teams=["security"]))
    page = member.post(f"{PAGE}{form}/", {"text": "The vault was sealed."}).text
    assert ("may know of vault" in page, "The vault was sealed." in page) == (True, True)
    assert factories.events("incident.") == []


def test_an_update_has_a_limit(inventory, api):
    factories.incident(inventory)
    assert "2,000 characters, not 2,001" in api.post(f"{URL}updates/", {"text": "x" * 2001}).json()["detail"]


def test_follow_ups_are_listed_until_they_are_done(inventory, vault, engineer, browser, api):
    factories.incident(inventory)
    hidden = factories.incident(vault).follow_ups.create(author=engineer, text="Unseal it.")
    for _ in range(2):
        added = api.post(f"{URL}followups/", {"text": "Alert on the pool."}).json()
    assert api.post(f"{URL}followups/", {"text": "Other", "owner": "nobody"}).status_code == 400
    assert [one["text"] for one in api.get("/api/v1/followups/").json()["results"]] == ["Alert on the pool."]
    assert api.patch(f"/api/v1/followups/{hidden.pk}/", {"done": True}).status_code == 404
    assert "Alert on the pool." not in browser.get("/followups/?mine=1").text
    assert browser.post(f"/followups/{added['id']}/", {"do": "take", "from": "list"}).url == "/followups/"
    assert "Alert on the pool." in browser.get("/followups/?mine=1").text
    for _ in range(2):
        browser.post(f"/followups/{added['id']}/", {"do": "done"})
    assert "Alert on the pool." not in browser.get("/followups/").text
    assert api.get(f"{URL}followups/").json()["results"][0]["done_at"]
    changed = api.patch(f"/api/v1/followups/{added['id']}/", {"done": False, "owner": None}).json()
    assert (changed["done_at"], changed["owner"]) == (None, None)
    assert factories.events("incident.") == ["incident.follow_up_added", *["incident.follow_up_changed"] * 3]


def test_the_draft_holds_the_runbook_updates_and_follow_ups_with_their_line_breaks(inventory, api):
    factories.runbook()
    factories.incident(
        inventory, runbook="service-down", summary="First line\nSecond line\n---\n\n# Not a heading"
    )
    api.post(f"{URL}acknowledge/")
    api.post(f"{URL}notes/", {"text": "Saw this:\npool exhausted\n\nThen that."})
    api.post(f"{URL}updates/", {"text": "We are on it."})
    api.post(f"{URL}followups/", {"text": "Alert on the pool.", "owner": "erin"})
    draft = api.get(f"{URL}postmortem/").text
    for fact in (
        "**Runbook:** Service down (service-down)",
        "(erin): We are on it.",
        "- [ ] Alert on the pool. (erin)",
    ):
        assert fact in draft
    html = markdown.render(draft, outside_links=False)
    assert "<p>First line<br>\nSecond line<br>\n---</p>\n<p># Not a heading</p>" in html
    assert "Saw this:<br>\npool exhausted</p>\n<p>Then that.</p>\n</li>" in html


def test_the_postmortem_is_kept_and_downloads_and_no_edit_overwrites_another(
    inventory, approver, browser, api
):
    factories.incident(inventory)
    form = browser.get(f"{PAGE}postmortem/edit/").context["form"]
    assert (form["text"].value().startswith("# Postmortem: INC-001"), form.errors) == (True, {})
    mine = {"text": "# Mine\r\n<script>alert(1)</script>", "opened": form["opened"].value()}
    api.put(f"{URL}postmortem/", {"text": "# Theirs"})
    again = browser.post(f"{PAGE}postmortem/edit/", mine)
    assert ("changed after you opened it" in again.text, Postmortem.objects.get().text) == (True, "# Theirs")
    for _ in range(2):
        browser.post(f"{PAGE}postmortem/edit/", {**mine, "opened": again.context["form"]["opened"].value()})
    assert api.get(f"{URL}postmortem/").text == "# Mine\n<script>alert(1)</script>\n"
    page = factories.browser(approver).get(f"{PAGE}postmortem/read/").text
    assert ("<h1>Mine</h1>" in page, "<script>alert" in page) == (True, False)
    assert factories.events("incident.") == ["incident.postmortem_saved"] * 2
