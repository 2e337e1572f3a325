"""Signs the end of the chain, and remembers what the last check of it found."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.utils import timezone
from pydantic import AwareDatetime, BaseModel, ValidationError

from audit import verification
from audit.chain import stamp
from audit.checkpoints import checkpoint_file, losses
from audit.checkpoints.checkpoint_file import Checkpoint
from audit.recording import audited, record
from audit.signing import envelope, folder, keys
from core.errors import Refusal

VERIFY_EVERY_S = 24 * 3600
_FINDING = "last-check.json"


class Finding(BaseModel):
    time: AwareDatetime
    entries: int = 0
    problem: str = ""


def make() -> str:
    """Signs the last entry, if it follows from the last checkpoint. Returns the signed line."""
    with folder.locked("checkpoints"):
        return _sign()


def _sign() -> str:
    key = keys.current()
    with _remembering_damage():
        end = verify_recent()
    checkpoint = Checkpoint(
        type="seconder-checkpoint-1",
        seq=end.seq,
        hash=end.hash,
        time=stamp(timezone.now()),
        previous=checkpoint_file.latest_fingerprint(),
    )
    line = envelope.seal(checkpoint, key)
    checkpoint_file.append(line)
    if (first := checkpoint_file.first_fingerprint()) not in losses.checkpoints_named():
        with audited():
            record(losses.CHECKPOINTS_BEGUN, actor=keys.KEY_CHECK, target=first)
    with suppress(envelope.Untrusted), _remembering_damage():  # new entries still need protecting
        losses.check()
    return line


def start_over(reason: str, *, actor: str) -> str:
    """Accepts a sound chain whose checkpoints contradict it or are lost. Any that remain are kept, aside."""
    if not reason.strip():
        raise Refusal("invalid", "Say why the checkpoints start over.")
    with folder.locked("checkpoints"):
        verification.verify([])
        try:
            verify_own()
        except envelope.Untrusted as damage:
            problem = damage.detail
        else:
            raise Refusal("invalid", "The log matches its checkpoints, so there is nothing to start over.")
        aside = folder.path(f"checkpoints-until-{timezone.now():%Y%m%dT%H%M%S.%fZ}.jsonl")
        with audited():
            lost = sorted(losses.lost_keys() | losses.checkpoints_named())
            record(
                losses.STARTED_OVER, actor=actor, target=aside.name, reason=reason, problem=problem, lost=lost
            )
            with suppress(FileNotFoundError):
                checkpoint_file.own().rename(aside)
        line = _sign()
    verify_own()
    return line


def verify_own() -> verification.Verdict:
    """Checks the whole log against the data folder's checkpoints."""
    with _remembering_damage():
        verdict = verification.verify(checkpoint_file.read_own(keys.trusted()))
        losses.check()
    _remember(Finding(time=timezone.now(), entries=verdict.seq))
    return verdict


def verify_recent(*, back_to: int | None = None, proposal: int | None = None) -> verification.Verdict:
    """Checks the log from the last checkpoint, or from an earlier entry. That one checkpoint signs them all."""
    last = checkpoint_file.latest()
    signed = max(last.seq, 1) if last else 1
    return verification.verify(
        [last] if last else [], start=min(signed, back_to or signed), proposal=proposal
    )


def last_finding() -> Finding | None:
    try:
        return Finding.model_validate_json(folder.path(_FINDING).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


@contextmanager
def _remembering_damage() -> Iterator[None]:
    try:
        yield
    except envelope.Untrusted as damage:
        _remember(Finding(time=timezone.now(), problem=damage.detail))
        raise


def _remember(finding: Finding) -> None:
    folder.replace(folder.path(_FINDING), finding.model_dump_json().encode())
