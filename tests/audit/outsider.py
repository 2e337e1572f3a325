"""A verifier written from the formats in docs/audit.md. It imports nothing of Seconder's."""

import base64
import json
import re
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

HASHED = [
    "seq",
    "time",
    "event",
    "actor",
    "target",
    "service",
    "incident",
    "proposal",
    "data_text",
    "previous_hash",
]


def entry_hash(entry):
    values = ("" if entry[name] is None else str(entry[name]) for name in HASHED)
    return sha256(b"\0".join(value.encode() for value in values)).hexdigest()


def check_chain(entries):
    previous = "0" * 64
    for seq, entry in enumerate(entries, 1):
        assert (entry["seq"], entry["previous_hash"], entry["hash"]) == (seq, previous, entry_hash(entry))
        previous = entry["hash"]


def open_envelope(text, pem, kind):
    blocks = re.findall("BEGIN PUBLIC KEY-----(.+?)-----END", pem, re.DOTALL)
    keys = {sha256(raw).hexdigest()[:16]: raw for raw in (base64.b64decode(block)[-32:] for block in blocks)}
    envelope = json.loads(text)
    assert set(envelope) == {"payload", "key", "signature"}
    key = Ed25519PublicKey.from_public_bytes(keys[envelope["key"]])
    key.verify(bytes.fromhex(envelope["signature"]), envelope["payload"].encode())
    payload = json.loads(envelope["payload"])
    assert payload["type"] == kind
    return payload


def check_receipt(text, pem):
    receipt = open_envelope(text, pem, "seconder-receipt-1")
    if receipt["content"] is not None:
        assert sha256(receipt["content"].encode()).hexdigest() == receipt["digest"]
    for entry in receipt["entries"]:
        assert entry["hash"] == entry_hash(entry)
        assert json.loads(entry["data_text"]).get("digest", receipt["digest"]) == receipt["digest"]
    return receipt
