"""The signed envelope of checkpoints and receipts. Nothing here needs Django."""

import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from core.errors import Refusal
from core.text import explain

Keys = Mapping[str, Ed25519PublicKey]  # by id
P = TypeVar("P", bound=BaseModel)

_PUBLIC_PEM = re.compile(rb"-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----")


class Untrusted(Refusal):
    """What was checked did not pass."""

    status = 409

    def __init__(self, detail: str) -> None:
        super().__init__("untrusted", detail)


class Envelope(BaseModel):
    # An unsigned field beside the signed ones could mislead whoever reads the file.
    model_config = ConfigDict(extra="forbid")

    payload: str  # JSON as text, so that a verifier needs no canonical form
    key: str = Field(pattern="^[0-9a-f]{16}$")
    signature: str = Field(pattern="^[0-9a-f]{128}$")


def key_id(key: Ed25519PublicKey) -> str:
    return sha256(key.public_bytes_raw()).hexdigest()[:16]


def as_pem(key: Ed25519PublicKey) -> str:
    pem = key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    return f"Key {key_id(key)}\n{pem.decode()}"


def read_keys(paths: Iterable[Path]) -> Keys:
    keys = {}
    for path in paths:
        try:
            found = [serialization.load_pem_public_key(pem) for pem in _PUBLIC_PEM.findall(path.read_bytes())]
        except (ValueError, UnsupportedAlgorithm):
            found = []
        usable = {key_id(key): key for key in found if isinstance(key, Ed25519PublicKey)}
        if not usable:
            raise Refusal(
                "invalid", f"{path} holds no Ed25519 public key. `seconder audit keys` prints them."
            )
        keys.update(usable)
    return keys


def seal(payload: BaseModel, key: Ed25519PrivateKey) -> str:
    """One line of JSON."""
    text = payload.model_dump_json()
    envelope = Envelope(payload=text, key=key_id(key.public_key()), signature=key.sign(text.encode()).hex())
    return envelope.model_dump_json() + "\n"


def unseal(sealed: bytes, kind: type[P], keys: Keys, what: str, *, vouched_for: bool = False) -> P:
    """The payload, if one of `keys` signed it. `what` names the thing in an error.

    With `vouched_for`, the caller checks another signature that covers these bytes.
    """
    try:
        envelope = Envelope.model_validate_json(sealed.removeprefix(b"\xef\xbb\xbf"))
        if envelope.key not in keys:
            raise Untrusted(f"{what} is signed by key {envelope.key}, which is not among the trusted keys.")
        if not vouched_for:
            keys[envelope.key].verify(bytes.fromhex(envelope.signature), envelope.payload.encode())
        return kind.model_validate_json(envelope.payload)
    except InvalidSignature:
        raise Untrusted(f"{what} does not match its signature: it was altered.") from None
    except ValidationError as error:
        raise Untrusted(f"{what} is not a signed {kind.__name__.lower()}: {explain(error)!r}.") from None
