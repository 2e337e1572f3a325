"""The key that signs checkpoints and receipts, and the public half of every key that ever did."""

from contextlib import suppress
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from audit.models import Entry
from audit.recording import audited, record
from audit.signing import envelope, folder
from core.errors import Conflict

PRIVATE = "signing-key.pem"
PUBLIC = "public-keys.pem"
KEY_CHECK = "system:key-check"
EVENTS = CREATED, FOUND, ROTATED = "audit.key_created", "audit.key_found", "audit.key_rotated"


def trusted() -> envelope.Keys:
    """Oldest first."""
    path = folder.path(PUBLIC)
    return envelope.read_keys([path]) if path.exists() else {}


def current() -> Ed25519PrivateKey:
    """Made on first use. It signs nothing until an entry names it."""
    with folder.locked("keys"):
        if not folder.path(PRIVATE).exists():
            if trusted() or Entry.objects.filter(event__in=EVENTS).exists():
                _replace(ROTATED, KEY_CHECK, reason="The signing key was missing.")
            else:
                _replace(CREATED, KEY_CHECK)
        key = _load()
        _publish(key)
        name = envelope.key_id(key.public_key())
        if not Entry.objects.filter(target=name, event__in=EVENTS).exists():
            with audited():
                record(FOUND, actor=KEY_CHECK, target=name, earlier=[one for one in trusted() if one != name])
        return key


def rotate(*, actor: str) -> None:
    """Destroys the private key. What it signed still verifies."""
    with folder.locked("keys"):
        _replace(ROTATED, actor)


def _replace(event: str, actor: str, **data: Any) -> None:
    key = Ed25519PrivateKey.generate()
    name = envelope.key_id(key.public_key())
    with audited():
        record(event, actor=actor, target=name, earlier=list(trusted()), **data)
        _adopt(key)


def _load() -> Ed25519PrivateKey:
    path, key = folder.path(PRIVATE), None
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    if not isinstance(key, Ed25519PrivateKey):
        raise Conflict(
            "bad_key", f"{path} is not an Ed25519 key. Restore it, or run `seconder audit keys --rotate`."
        )
    return key


def _adopt(key: Ed25519PrivateKey) -> None:
    _publish(key)  # first, so that nothing is ever signed that could not be verified
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    folder.replace(folder.path(PRIVATE), pem)


def _publish(key: Ed25519PrivateKey) -> None:
    known = trusted()
    if envelope.key_id(key.public_key()) not in known:
        bundle = "".join(map(envelope.as_pem, [*known.values(), key.public_key()]))
        folder.replace(folder.path(PUBLIC), bundle.encode())
