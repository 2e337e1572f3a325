import atexit
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from errno import ENXIO
from pathlib import Path


class Pipes:
    """Each subscribing process has a pipe in the folder, and a message is written to all of its channel's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def send(self, channel: str, key: str) -> None:
        with suppress(OSError):
            for name in os.listdir(self._folder):  # noqa: PTH208 - several times faster
                if name.startswith(f"{channel}."):
                    self._write(f"{self._folder}/{name}", f"{key}\n".encode())

    def _write(self, path: str, line: bytes) -> None:
        try:
            pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(pipe, line)
            finally:
                os.close(pipe)
        except OSError as error:
            if error.errno == ENXIO:  # its subscriber was killed
                Path(path).unlink(missing_ok=True)

    def receive(self, channel: str) -> Iterator[str | None]:
        self._folder.mkdir(exist_ok=True)
        draft = self._folder / secrets.token_hex(8)
        os.mkfifo(draft, 0o600)
        # Open before it has its name, or it would pass for a dead one's. For writing too, so that it never ends.
        with os.fdopen(os.open(draft, os.O_RDWR), encoding="ascii") as pipe:
            atexit.register(draft.rename(draft.with_name(f"{channel}.{draft.name}")).unlink, missing_ok=True)
            yield None
            for line in pipe:
                yield line.rstrip("\n")
