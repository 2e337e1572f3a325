"""Sends each checkpoint, in order and at least once, to where this machine's owner cannot change it.

The checkpoint file is the queue. A row would let the database's owner stop the copies.
"""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path

import httpx
from django.conf import settings

from audit.checkpoints import checkpoint_file
from audit.signing import folder

logger = logging.getLogger(__name__)

SEND_EVERY_S = 10
MAX_BATCH = 100
TIMEOUT_S = 10


class NotCopied(Exception):
    pass


def _to_file(place: str, line: bytes) -> None:
    try:
        folder.append(Path(place).expanduser(), line)
    except OSError as error:
        raise NotCopied(error.strerror) from None


def _to_webhook(place: str, line: bytes) -> None:
    headers = {"Content-Type": "application/json", "User-Agent": "seconder"}
    try:
        with httpx.stream("POST", place, content=line, headers=headers, timeout=TIMEOUT_S) as response:
            if not response.is_success:
                raise NotCopied(f"HTTP {response.status_code}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise NotCopied(type(error).__name__) from None  # its text may hold the URL, which is a secret


@dataclass(frozen=True)
class Destination:
    setting: str
    deliver: Callable[[str, bytes], None]

    @property
    def place(self) -> str:
        return str(getattr(settings, self.setting))

    def _file(self, kind: str) -> Path:
        """Named after the place, so that a new one gets every checkpoint."""
        return folder.path(f"{kind}-{sha256(os.fsencode(self.place)).hexdigest()[:16]}")

    def failure(self) -> str:
        """Why the last attempt failed, if it did."""
        return self._recall("failed").decode()

    def _recall(self, kind: str) -> bytes:
        try:
            return self._file(kind).read_bytes()
        except FileNotFoundError:
            return b""

    def _unsent(self) -> Iterator[tuple[int, bytes]]:
        """Each line that is still to go, after its offset."""
        if not checkpoint_file.own().exists():
            return
        offset, _, sent = self._recall("sent").partition(b" ")
        with checkpoint_file.own().open("rb") as file:
            file.seek(int(offset) if offset.isdigit() else 0)
            if file.readline() != sent:  # nothing was sent yet, or this is another file now
                file.seek(0)
            while (line := file.readline()).endswith(b"\n"):
                yield file.tell() - len(line), line

    def send(self) -> None:
        """Stops at the first failure, which the next call tries again."""
        with folder.locked(self.setting.lower()):
            for offset, line in islice(self._unsent(), MAX_BATCH):
                try:
                    self.deliver(self.place, line)
                except NotCopied as error:
                    logger.warning("A checkpoint waits to be copied to %s: %s", self.setting, error)
                    folder.replace(self._file("failed"), str(error).encode())
                    return
                folder.replace(self._file("sent"), b"%d %s" % (offset, line))
                self._file("failed").unlink(missing_ok=True)


def configured() -> list[Destination]:
    possible = (
        Destination("SECONDER_CHECKPOINT_FILE", _to_file),
        Destination("SECONDER_CHECKPOINT_URL", _to_webhook),
    )
    return [destination for destination in possible if destination.place]
