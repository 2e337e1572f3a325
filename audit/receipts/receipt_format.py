"""What a receipt holds, and how to check one with public keys alone. Nothing here needs Django."""

import argparse
import json
import sys
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from audit.chain import Link
from audit.signing import envelope
from core.errors import Refusal


class Decision(BaseModel):
    user: str
    decision: str
    rationale: str
    self_approval: bool
    break_glass: bool
    not_counted: bool = False
    time: str

    @property
    def exception(self) -> str:
        """How it departs from the rule of a second person, to follow the name."""
        if self.not_counted:
            return " (does not count)"
        return " (break-glass)" if self.break_glass else " (self-approval)" if self.self_approval else ""


class Reset(BaseModel):
    """Someone else set how a requester or a signer signs in."""

    user: str
    by: str | None
    kind: str
    time: str

    def __str__(self) -> str:
        what = "single sign-on link" if self.kind == "link" else self.kind
        return f"The {what} of {self.user} was reset {f'by {self.by}' if self.by else 'on the command line'}"


class Step(BaseModel):
    """Of a plan."""

    action: str
    arguments: dict[str, Any]
    title: str
    status: str  # pending, running, succeeded, failed, unknown or skipped
    outcome: str = ""


class Receipt(BaseModel):
    type: Literal["seconder-receipt-1"]
    time: str
    proposal: int
    action: str
    arguments: dict[str, Any]
    requested_by: list[str]
    withdrawn: list[str] = []
    confirmed_by: list[str] = []
    decisions: list[Decision]
    resets: list[Reset] = []
    status: str
    outcome: str
    steps: list[Step] = []
    effect: str | None = None
    digest: str
    content: str | None  # the text whose SHA-256 is `digest`; None where the log masked part of it
    entries: list[dict[str, Any]]


def check(sealed: bytes, keys: envelope.Keys) -> Receipt:
    receipt = envelope.unseal(sealed, Receipt, keys, "The receipt")
    if receipt.content is not None and sha256(receipt.content.encode()).hexdigest() != receipt.digest:
        raise envelope.Untrusted("The receipt's content is not what its digest covers.")
    for link in (Link(**entry) for entry in receipt.entries):
        if not link.matches_hash():
            raise envelope.Untrusted(f"Entry {link.seq} of the receipt does not match its hash.")
        if link.data.get("digest", receipt.digest) != receipt.digest:
            raise envelope.Untrusted(f"Entry {link.seq} of the receipt is about another digest.")
    return receipt


def summary(receipt: Receipt) -> str:
    recomputed = (
        "recomputed" if receipt.content else "not recomputed: the log masked a secret in what it covers"
    )
    asking = (f"{name} (withdrew)" if name in receipt.withdrawn else name for name in receipt.requested_by)
    lines = [
        f"The receipt is valid. It was issued at {receipt.time}.",
        f"Proposal {receipt.proposal}: {receipt.action} {json.dumps(receipt.arguments, ensure_ascii=False)}",
        f"Asked for by {', '.join(asking)}",
        *(f"Confirmed by {name}" for name in receipt.confirmed_by),
        *(
            f"{one.decision.capitalize()} by {one.user}{one.exception}: {one.rationale}"
            for one in receipt.decisions
        ),
        *(f"{reset} at {reset.time}" for reset in receipt.resets),
        *(
            f"Step {number}, {step.title}: {step.status}. {step.outcome}".strip()
            for number, step in enumerate(receipt.steps, 1)
        ),
        f"Status: {receipt.status}. {receipt.outcome}".strip(),
        *([f"Effect: {receipt.effect}"] if receipt.effect else []),
        f"Digest {receipt.digest} ({recomputed})",
    ]
    # A rationale could otherwise add a line of its own, or steer the terminal.
    return "".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) + "\n" for line in lines)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--verify", type=Path, metavar="FILE", help="Check this receipt. Needs only --key.")
    parser.add_argument(
        "--key", type=Path, action="append", metavar="FILE", help="Public keys, from `seconder audit keys`."
    )


def verify_file(path: Path, key_files: list[Path] | None) -> str:
    if not key_files:
        raise Refusal("invalid", "Name the public key with --key FILE. `seconder audit keys` prints it.")
    return summary(check(path.read_bytes(), envelope.read_keys(key_files)))


def run_if_asked(argv: list[str]) -> bool:
    """Serves `audit receipt --verify` before Django starts, since its settings would make a data folder."""
    if argv[:2] != ["audit", "receipt"] or not any(word.partition("=")[0] == "--verify" for word in argv):
        return False
    parser = argparse.ArgumentParser(prog="seconder audit receipt")
    add_arguments(parser)
    options = parser.parse_args(argv[2:])
    try:
        sys.stdout.write(verify_file(options.verify, options.key))
    except Refusal as refusal:
        sys.exit(f"Error: {refusal}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}")
    return True
