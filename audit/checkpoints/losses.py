"""The log names every signing key and checkpoint file, so that deleting one from the data folder shows."""

from audit.checkpoints import checkpoint_file
from audit.models import Entry
from audit.signing import keys
from audit.signing.envelope import Untrusted

CHECKPOINTS_BEGUN, STARTED_OVER = "audit.checkpoints_begun", "audit.started_over"
FIRST_KEY = "first"  # stands for a key that signed a receipt before keys had entries


def _entries(*events: str) -> list[Entry]:
    return list(Entry.objects.filter(event__in=events).order_by("seq"))


def checkpoints_named() -> set[str]:
    return {entry.target for entry in _entries(CHECKPOINTS_BEGUN)}


def lost_keys() -> set[str]:
    entries = _entries(*keys.EVENTS)
    trusted = keys.trusted()  # after the entries: a key is stored before its entry commits
    lost = {name for entry in entries for name in (entry.target, *entry.data.get("earlier", []))} - set(
        trusted
    )
    receipts = Entry.objects.filter(event="audit.receipt_issued")
    if entries:
        first_is_lost = entries[0].event == keys.CREATED and receipts.filter(seq__lt=entries[0].seq).exists()
    else:
        first_is_lost = not trusted and receipts.exists()
    # A trusted key that no entry names is that first one, put back.
    return lost | {FIRST_KEY} if first_is_lost and set(trusted) <= {one.target for one in entries} else lost


def check() -> None:
    """Raises Untrusted if something is lost, unless starting over has accepted that."""
    accepted = {name for entry in _entries(STARTED_OVER) for name in entry.data.get("lost", [])}
    found = [
        "the first public key" if name == FIRST_KEY else f"public key {name}"
        for name in sorted(lost_keys() - accepted)
    ]
    if checkpoint_file.absent(checkpoints_named() - accepted):
        found.append("earlier checkpoints")
    if found:
        raise Untrusted(
            f"Missing from the data folder's audit/: {', '.join(found)}. Put them back from a backup, "
            "or accept the loss with `seconder audit checkpoint --start-over REASON`."
        )
