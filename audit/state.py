"""What is known of the chain, found without reading it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from audit import triggers
from audit.checkpoints import checkpoint_file, checkpointing, copies, losses
from audit.checkpoints.checkpoint_file import Checkpoint
from audit.models import Entry
from core.errors import Refusal

LATE_AFTER_INTERVALS = 3


@dataclass(frozen=True)
class ChainState:
    entries: int
    checkpoint: Checkpoint | None
    finding: checkpointing.Finding | None
    damage: str
    warnings: list[str]


def chain_state() -> ChainState:
    finding = checkpointing.last_finding()
    try:
        checkpoint = checkpoint_file.latest()
        damage = _mismatch(checkpoint) if checkpoint else ""
        losses.check()
    except Refusal as refusal:
        checkpoint, damage = None, refusal.detail
    return ChainState(
        entries=Entry.objects.order_by("-seq").values_list("seq", flat=True).first() or 0,
        checkpoint=checkpoint,
        finding=finding,
        damage=(finding and finding.problem) or damage,
        warnings=_warnings(checkpoint),
    )


def _mismatch(checkpoint: Checkpoint) -> str:
    if not checkpoint.seq or Entry.objects.filter(seq=checkpoint.seq, hash=checkpoint.hash).exists():
        return ""
    return f"Entry {checkpoint.seq} is gone, or is not the one that the last checkpoint signed."


def _warnings(checkpoint: Checkpoint | None) -> list[str]:
    found = [f"The trigger {fault}." for fault in triggers.faults()]
    late = timezone.now() - timedelta(seconds=LATE_AFTER_INTERVALS * settings.CHECKPOINT_INTERVAL_S)
    if checkpoint is None or datetime.fromisoformat(checkpoint.time) < late:
        found.append("No recent checkpoint protects the newest entries. Is the scheduler running?")
    for destination in copies.configured():
        if failure := destination.failure():
            found.append(
                f"Checkpoints are not reaching {destination.setting}: {failure}. They wait, and are retried."
            )
    return found
