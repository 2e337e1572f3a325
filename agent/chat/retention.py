"""Deletes old conversations. A proposal holds its own copy of its evidence, and the audit log another."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from agent.models import Conversation, ToolCall, Turn
from audit.recording import SCHEDULER, audited, record
from incidents.models import UNRESOLVED

BATCH = 50  # for each transaction, so that signing never waits for long


def prune() -> None:
    if not settings.KEEP_CONVERSATIONS_DAYS:
        return
    before = timezone.now() - timedelta(days=settings.KEEP_CONVERSATIONS_DAYS)
    turns = Turn.objects.filter(conversation=OuterRef("pk"))
    in_use = Q(created_at__gte=before) | ~Q(state=Turn.State.DONE) | Q(calls__status=ToolCall.Status.WAITING)
    old = Conversation.objects.filter(~Exists(turns.filter(in_use)), created_at__lt=before)
    old = old.exclude(incident__status__in=UNRESOLVED)
    while old.exists():
        with audited():
            ids = list(old.values_list("pk", flat=True)[:BATCH])
            Conversation.objects.filter(pk__in=ids).delete()
            record("conversations.pruned", actor=SCHEDULER, target="conversations", ids=ids)
    # Reads made through the API and the command line belong to no conversation.
    standalone = ToolCall.objects.filter(turn=None, parent=None, within=None, ended_at__lt=before)
    while calls := list(standalone.values_list("pk", flat=True)[: BATCH * 10]):
        ToolCall.objects.filter(pk__in=calls).delete()
