"""Starts a proposal's watch, and moves it on. Each is called in the transaction of the proposal's own step."""

from django.db.models import Max
from django.utils import timezone

from approvals import history, notifying, operations
from approvals.effects import sampling
from approvals.models import Effect, Proposal, Watch
from core.jobs import work
from incidents.alerts.models import Alert


def _is_watched(proposal: Proposal) -> bool:
    return any(step.service and operations.changes_services(step) for step in proposal.steps)


def before_signing(proposal: Proposal) -> None:
    """Anomalies are slow to read, so they are read while it waits, and hold up neither signature nor run."""
    if _is_watched(proposal):
        work.enqueue(Watch(proposal=proposal))


def on_signing(proposal: Proposal) -> None:
    if _is_watched(proposal):
        watch, _ = Watch.objects.get_or_create(proposal=proposal)
        watch.last_alert = Alert.objects.aggregate(id=Max("pk"))["id"] or 0
        watch.before = sampling.from_records(watch).model_dump()
        watch.save(update_fields=["last_alert", "before"])


def on_ending(proposal: Proposal) -> None:
    begun = [proposal.steps[run.step - 1] for run in proposal.executions.exclude(status="")]
    if not begun:
        return
    watch = Watch.objects.filter(proposal=proposal, before__isnull=False)
    if any(map(operations.changes_services, begun)) and watch.update(ran_until=timezone.now()):
        # One that is running finds `ran_until` when it next takes the lock.
        if waiting := watch.filter(state=Watch.State.QUEUED).first():
            now = timezone.now()
            watch.filter(state=Watch.State.QUEUED).update(due_at=now, check_at=now + work.REPUBLISH_AFTER)
            waiting.due_at = now
            work.wake(waiting)
    elif any(
        step.action not in operations.registry or operations.named(step.action).is_write for step in begun
    ):
        record(proposal, Effect.UNCLEAR, "It changes no service that Seconder watches.", tell=False)


def record(proposal: Proposal, effect: Effect, detail: str, *, tell: bool = True) -> None:
    proposal.effect, proposal.effect_detail = effect, detail
    proposal.save(update_fields=["effect", "effect_detail"])
    history.note("action.effect", proposal, actor="system:watch", effect=effect, effect_detail=detail)
    if tell:
        notifying.tell(notifying.EFFECT, proposal)
