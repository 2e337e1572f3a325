import html

import pytest
from django.db import connection

from audit.checkpoints import checkpoint_file, checkpointing
from audit.models import Entry
from core.web.paging import PAGE_SIZE
from tests.audit.support import refusal, tamper, write
from tests.support import factories
from tests.support.target import RATIONALE

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def read(auditor):
    site = factories.browser(auditor)

    def text(url="/audit/"):
        answer = site.get(url)
        assert answer.status_code == 200
        return " ".join(answer.text.split())

    return text


@pytest.mark.parametrize("role", ["auditor", "admin", "engineer", "approver", "sender"])
def test_only_auditors_and_admins_read_any_of_it(restarted, client, role):
    person = factories.user("visitor", role)
    pages = ["/audit/", "/audit/1/", f"/audit/actions/{restarted.pk}/", "/audit/export/csv/"]
    routes = ["/api/v1/audit/", "/api/v1/audit/export/jsonl/"]
    answers = [*map(factories.browser(person).get, pages), *map(factories.api(person).get, routes)]
    assert {answer.status_code for answer in answers} == {200 if role in ("auditor", "admin") else 403}
    assert [client.get(url).status_code for url in pages + routes] == [302] * 4 + [401] * 2


def test_nothing_is_written_through_it_and_the_unknown_is_not_found(auditor):
    site, api = factories.browser(auditor), factories.api(auditor)
    assert site.post("/audit/1/").status_code == api.delete("/api/v1/audit/").status_code == 405
    for url in ("/audit/99/", f"/audit/{10**30}/", "/audit/actions/1/"):
        assert site.get(url).status_code == 404


def test_the_story_is_told_from_the_log_alone(restarted, read):
    type(restarted).objects.update(reason="Forged.", evidence=[], outcome="Forged.")
    page = read(f"/audit/actions/{restarted.pk}/")
    for fact in (
        "erin",
        "It is down.",
        "Signed by ada",
        RATIONALE,
        "Get service status",
        "status: down",
        "restarted",
    ):
        assert fact in page
    assert "Forged" not in page
    assert ">None<" not in page
    assert "damaged" not in page


def test_a_story_with_many_attempts_keeps_every_step(restarted, read):
    write(PAGE_SIZE + 1, event="access.denied", proposal=restarted.pk)
    write(event="proposal.reviewed", actor="bo", proposal=restarted.pk, review="Looks right.")
    page = read(f"/audit/actions/{restarted.pk}/")
    assert "Later attempts are left out" in page
    assert "Reviewed by bo" in page


def test_text_stays_text(read):
    data = dict.fromkeys(("title", "action", "how", "reason", "rationale", "code", "outcome"), HOSTILE)
    names = dict.fromkeys(("actor", "target", "service", "incident"), HOSTILE)
    entry = write(event="proposal.created", proposal=1, arguments={HOSTILE: HOSTILE}, **data, **names)
    for url in ("/audit/", f"/audit/?q={HOSTILE}", f"/audit/{entry.seq}/", "/audit/actions/1/"):
        page = read(url)
        assert html.escape(HOSTILE) in page
        assert HOSTILE not in page


def test_a_bad_filter_keeps_what_was_typed_and_lists_nothing(read):
    page = read("/audit/?q=pool&since=soon")
    assert 'value="pool"' in page
    assert "Enter a valid date" in page
    assert "access.signed_in</a>" not in page


def test_a_chain_that_was_verified_while_empty_says_so(db, request):
    checkpointing.verify_own()
    read = request.getfixturevalue("read")  # only now, because signing in writes an entry
    assert "when it was still empty." in read()


def test_the_chains_state(read, settings):
    assert "has not been verified yet" in read()
    assert "No recent checkpoint" in read()
    checkpointing.make()
    checkpointing.verify_own()
    write()
    page = read()
    assert "4 entries. Signed up to entry 2" in page
    assert "was intact up to entry 3" in page
    assert 'notice warn">' not in page
    settings.CHECKPOINT_INTERVAL_S = 0
    tamper()
    assert "No recent checkpoint" in read()
    assert "is missing" in read()


def test_a_cut_tail_and_a_forged_checkpoint_show_at_once(read):
    write()
    line = checkpointing.make()
    tamper("DELETE FROM audit_entry WHERE seq >= 3")
    assert "The audit log is damaged. Entry 3 is gone" in read()
    checkpoint_file.own().write_text(line.replace(":3,", ":1,"))
    assert "does not match its signature" in read()


def test_an_edit_shows_on_its_own_pages_at_once_and_on_the_list_once_verified(restarted, read):
    seq = Entry.objects.get(event="proposal.approved").seq
    garbled = ", time = 'never'" * (connection.vendor == "sqlite")
    tamper(f"UPDATE audit_entry SET data = '[]'{garbled} WHERE seq = {seq}")
    assert "does not match its hash" in read(f"/audit/{seq}/")
    assert f"Entry {seq} does not match its hash" in read(f"/audit/actions/{restarted.pk}/")
    refusal("verify")
    assert f"The audit log is damaged. Entry {seq} does not match" in read()
