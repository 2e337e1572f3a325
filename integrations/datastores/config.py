"""Names a datastore. Imports no driver, so that loading a services file stays quick."""

import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import ClassVar, TypeVar
from urllib.parse import quote, urlsplit

from pydantic import Field, field_validator

from integrations import variables
from integrations.config import Config
from integrations.errors import IntegrationError

TIMEOUT_S = 3  # to connect, and for each statement
PASSWORD = re.compile(r"(?<=://)[^:/]*:(.+)@|password=([^&]+)")

T = TypeVar("T")


class Datastore(Config):
    schemes: ClassVar[tuple[str, ...]]
    default_port: ClassVar[int]

    url: str = Field(max_length=2000)

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str) -> str:
        url = url.strip()
        if not (url.startswith("${") or url.partition("://")[0] in cls.schemes):
            raise ValueError(f'must start with {cls.schemes[0]}://, or be a variable such as "${{DB_URL}}"')
        if not all(variables.REFERENCE.fullmatch(found[1] or found[2]) for found in PASSWORD.finditer(url)):
            raise ValueError(
                'a password belongs in a variable: write "${DB_URL}", or ${DB_PASSWORD} in its place'
            )
        return url

    def filled(self) -> str:
        """The URL, which is a secret. A driver would quote part of a malformed one in its error."""

        def escaped(found: re.Match[str]) -> str:
            template = found[1] or found[2]
            return found[0].replace(template, quote(variables.fill({"": template})[""], safe=""))

        url = variables.fill({"": PASSWORD.sub(escaped, self.url)})[""].strip()
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.scheme in self.schemes and url.count("@") == parts.netloc.count("@") <= 1:
                return url
        raise IntegrationError(
            f"Its `url` must be a {self.schemes[0]}:// address, with any @, /, ? or # in the password percent-encoded."
        )

    @property
    def address(self) -> str:
        """`host:port`, or "" if that cannot be told."""
        with suppress(IntegrationError, ValueError):
            parts = urlsplit(self.filled())
            return f"{parts.hostname}:{parts.port or self.default_port}" if parts.hostname else ""
        return ""


class Postgres(Datastore):
    schemes = ("postgresql", "postgres")
    default_port = 5432


class Redis(Datastore):
    schemes = ("redis", "rediss", "unix")
    default_port = 6379


def within(seconds: float, work: Callable[[], T]) -> T:
    """No driver times a name look-up, nor psycopg a server that stops answering. So a thread does the waiting."""
    answer: Future[T] = Future()

    def run() -> None:
        try:
            answer.set_result(work())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return answer.result(seconds)
    except TimeoutError:
        raise IntegrationError(f"It did not answer within {seconds:g} s.") from None
