"""Each new incident's automatic investigation.

Its conversation is created with the incident and started later, a few at a time, so that a storm of incidents
leaves the workers and the model free for people.
"""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from agent import model_choice
from agent.findings import refreshing
from agent.models import Conversation, Turn, agent_for
from approvals.models import Status
from audit.recording import audited
from core.jobs import work
from core.web import live
from diagnosis.models import Finding
from incidents.models import UNRESOLVED, Incident

AT_ONCE = 2
# How long to wait for the rest of a batch of alerts, in case its request broke off and is never sent again.
WAIT_FOR_ALERTS = timedelta(minutes=1)


def on_incident(incident: Incident, more_coming: bool, **signal: Any) -> None:
    if not settings.AGENT_AUTO_INVESTIGATE or (incident.service and incident.service.retired_at):
        return
    Conversation.objects.create(
        owner=agent_for(incident),
        incident=incident,
        shared=True,
        title=f"Investigate {incident.id}",
        starts_at=timezone.now() + WAIT_FOR_ALERTS if more_coming else timezone.now(),
    )
    if not more_coming:
        start_waiting()


def on_delivery(incidents: set[int], **signal: Any) -> None:
    now = timezone.now()
    held = Conversation.objects.filter(starts_at__gt=now)
    for pk, number in list(held.values_list("pk", "incident")):
        if number in incidents:
            held.filter(pk=pk).update(starts_at=now)
    start_waiting()


def _free_slots() -> int:
    unfinished = Turn.objects.filter(state__in=[Turn.State.QUEUED, Turn.State.RUNNING])
    free = max(AT_ONCE - unfinished.filter(author__is_system=True, resumes=None).count(), 0)
    # A judge is a model too, and is asked about the built-in investigator's calls as well.
    return min(free, _model_turns_left()) if settings.AGENT_JUDGE_MODEL else free


def _due() -> QuerySet[Conversation]:
    waiting = Conversation.objects.filter(starts_at__lte=timezone.now(), incident__status__in=UNRESOLVED)
    return waiting.select_related("incident__service__owner").order_by("incident__severity", "incident_id")


def start_waiting() -> None:
    """The worst incident first. The scheduler calls this too, which is what starts the rest of a storm."""
    if not settings.AGENT_AUTO_INVESTIGATE or not _due().exists() or not _free_slots():
        return
    with audited():
        for conversation in _due()[: _free_slots()]:
            _start(conversation)


def _model_turns_left() -> int:
    """How many more automatic turns may use a model this hour."""
    hour = Turn.objects.filter(created_at__gt=timezone.now() - timedelta(hours=1))
    used = hour.filter(author__is_system=True, built_in=False).count()
    return max(int(settings.AGENT_AUTO_PER_HOUR) - used, 0)


def _start(conversation: Conversation) -> None:
    assert conversation.incident
    # A person's first message also clears `starts_at`, and the agent must not act on their words in its own name.
    if not Conversation.objects.filter(pk=conversation.pk).exclude(starts_at=None).update(starts_at=None):
        return
    turn = Turn(conversation=conversation, author=agent_for(conversation.incident))
    turn.text = conversation.title
    if model_choice.configured() and not _model_turns_left():
        turn.built_in = True
        turn.notice = (
            f"Automatic investigations may use the language model {settings.AGENT_AUTO_PER_HOUR} times an hour "
            "(AGENT_AUTO_PER_HOUR), so the built-in investigator took this one. Your own messages go to the model."
        )
    work.enqueue(turn)
    refreshing.request(conversation.incident)
    live.announce(*conversation.topics)


def on_finding(finding: Finding, previous: Finding | None, **signal: Any) -> None:
    """A later finding with a new remedy is investigated too, so that the remedy is proposed.

    People may have written in the conversation by then, so no language model is asked in the agent's name.
    """
    incident = finding.incident
    if not (
        settings.AGENT_AUTO_INVESTIGATE and previous and finding.remedy and finding.remedy != previous.remedy
    ):
        return
    conversation = incident.conversations.filter(shared=True, starts_at=None).first()
    if conversation and not incident.proposals.filter(status__in=[Status.PENDING, Status.APPROVED]).exists():
        turn = Turn(
            conversation=conversation, author=agent_for(incident), text=conversation.title, built_in=True
        )
        work.enqueue(turn)
        live.announce(*conversation.topics)
