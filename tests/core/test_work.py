"""The queue mechanism, on turns."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from agent.models import Conversation, Turn
from core.jobs import heartbeats, leases, work
from core.jobs.work import publish as real_publish
from core.models import Heartbeat

pytestmark = pytest.mark.usefixtures("transactional_db")

PAST = timedelta(minutes=-1)


@pytest.fixture
def job(engineer, workers):
    turn = Turn(conversation=Conversation.objects.create(owner=engineer), author=engineer, text="Hello")
    work.enqueue(turn)
    workers.published.clear()
    return turn


def make_late(job):
    Turn.objects.filter(pk=job.pk).update(check_at=timezone.now() + PAST)


def test_a_job_is_published_only_once_its_row_commits(job, workers):
    with transaction.atomic():
        work.enqueue(job)
        assert workers.published == []
    assert workers.published == [("agent.Turn", job.pk)]


def test_one_of_many_workers_gets_the_claim(job):
    def claim(_):
        try:
            return work.claim(Turn, job.pk)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(claim, range(8)))) == 1


def test_a_delayed_job_cannot_be_claimed_early(job):
    work.requeue(work.claim(Turn, job.pk), delay_s=600)
    assert work.claim(Turn, job.pk) is None


def test_the_sweep_publishes_what_the_broker_dropped_once_someone_listens(job, workers):
    make_late(job)
    work.sweep()
    assert workers.published == []
    heartbeats.beat("agent")
    work.sweep()
    work.sweep()
    assert workers.published == [("agent.Turn", job.pk)]


def test_a_long_line_is_published_again_a_part_at_a_time_and_none_is_left_out(job, workers):
    line = [
        Turn(conversation=job.conversation, author=job.author) for _ in range(2 * work.REPUBLISH_BATCH - 1)
    ]
    Turn.objects.bulk_create(line)
    Turn.objects.update(check_at=timezone.now() + PAST)
    heartbeats.beat("agent")
    work.sweep()
    assert len(workers.published) == work.REPUBLISH_BATCH
    work.sweep()
    assert sorted(pk for _, pk in workers.published) == [turn.pk for turn in Turn.objects.all()]


def test_a_dead_broker_leaves_the_job_for_the_next_sweep(job, monkeypatch, caplog):
    def refuse(*args, **options):
        raise ConnectionError("no broker")

    monkeypatch.setattr("core.jobs.work.publish", real_publish)
    monkeypatch.setattr("celery.Celery.send_task", refuse)
    work.enqueue(job)
    make_late(job)
    heartbeats.beat("agent")
    work.sweep()
    job.refresh_from_db()
    assert job.state == "queued"
    assert job.check_at < timezone.now()
    assert "stays queued" in caplog.text


def test_a_worker_whose_lease_lapsed_can_write_nothing_more(job):
    first = work.claim(Turn, job.pk)
    make_late(job)
    work.sweep()
    second = work.claim(Turn, job.pk)
    assert not work.finish(first, notice="late")
    assert work.finish(second)
    assert Turn.objects.get().notice == ""


def test_a_renewed_lease_is_left_alone(job):
    claimed = work.claim(Turn, job.pk)
    with leases.renewing(work.held(claimed)):
        make_late(job)
        leases.renew()
        work.sweep()
    assert work.held(claimed).exists()


def test_a_performer_that_raises_is_recovered_at_once(job, monkeypatch):
    monkeypatch.setattr(Turn, "performer", "math.sqrt")
    work.perform("agent.Turn", job.pk)
    assert Turn.objects.values_list("state", "attempts").get() == ("queued", 1)


def test_a_silent_process_is_no_longer_present(db):
    heartbeats.beat("tools")
    Heartbeat.objects.create(process="elsewhere:1", role="agent", seen_at=timezone.now() + PAST)
    assert heartbeats.live_roles() == {"tools"}
    heartbeats.forget_the_gone()
    assert Heartbeat.objects.get().role == "tools"
