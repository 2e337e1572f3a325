from datetime import timedelta

from django.utils import timezone

from core.models import Notice
from core.web import live
from tests.support import factories


def test_each_notice_is_heard_once(db):
    listener = live.Listener()
    listener.poll()
    live.announce("a", "b")
    assert listener.poll() == {"a", "b"}
    assert listener.poll() == set()


def test_a_notice_that_commits_after_a_later_one_is_still_heard(db):
    listener = live.Listener()
    Notice.objects.create(id=10, topic="later")
    assert listener.poll() == {"later"}
    Notice.objects.create(id=9, topic="earlier")
    assert listener.poll() == {"earlier"}


def test_a_page_hears_only_its_own_topics():
    subscription = live.Subscription(frozenset({"mine"}))
    subscription.notify({"theirs"})
    assert not subscription.ready.is_set()
    subscription.notify({"mine", "theirs"})
    assert subscription.changed == {"mine"}


def test_a_stream_needs_sign_in_and_topics_that_we_signed(engineer, client):
    assert client.get(live.stream_url("proposals")).status_code == 302
    assert factories.browser(engineer).get("/live/proposals/").status_code == 404


def test_old_notices_are_pruned(db):
    Notice.objects.create(topic="old", created_at=timezone.now() - timedelta(hours=1))
    live.announce("new")
    live.prune()
    assert Notice.objects.get().topic == "new"


def test_an_id_that_never_commits_is_given_up(db, monkeypatch):
    listener = live.Listener()
    Notice.objects.create(id=10_000, topic="far on")
    listener.poll()
    assert len(listener._gaps) < live.MAX_GAPS
    monkeypatch.setattr(live, "AWAIT_GAPS_S", 0)
    assert (listener.poll(), listener._gaps) == (set(), {})
