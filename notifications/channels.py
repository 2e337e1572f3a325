"""Where notifications go. The operator's file is read anew each time, so an edit needs no restart."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from django.conf import settings
from pydantic import Field, StringConstraints, ValidationError, field_validator

from core.errors import listing
from core.text import explain
from integrations.config import Config
from integrations.files.documents import parse_yaml
from integrations.files.text import MEGABYTE, FileError, read_text
from notifications import subjects
from notifications.subjects import Audience

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[Words, Field(max_length=100)]


def _folded(names: Iterable[str]) -> set[str]:
    return {name.casefold() for name in names}


class Channel(Config):
    name: Name
    url: Words = Field(repr=False)  # Apprise's; it may hold `${NAME}`
    teams: list[Name] = []  # with neither these nor people, it hears every team's news
    people: list[Annotated[Words, Field(max_length=200)]] = []  # as the rota or their account spells them
    events: list[str] = Field(default_factory=subjects.events)

    @field_validator("events")
    @classmethod
    def _known(cls, events: list[str]) -> list[str]:
        if not set(events) <= set(subjects.events()):
            raise ValueError(f"each should be one of {', '.join(map(repr, subjects.events()))}")
        return events

    def _serves(self, teams: list[str]) -> bool:
        return bool(_folded(teams) & _folded(self.teams))

    def hears(self, kind: str, audience: Audience) -> bool:
        if kind not in self.events:
            return False
        if _folded(self.people) & _folded(audience.people):
            return True
        if audience.only_people or (self.people and not self.teams):
            return False
        return not self.teams or audience.teams is None or self._serves(audience.teams)

    def may_know(self, audience: Audience) -> bool:
        if audience.restricted_to is None:
            return True
        if not _folded(self.people) <= _folded(audience.insiders):
            return False
        if self.teams:
            return len(self.teams) == 1 and self._serves(audience.restricted_to)
        return bool(self.people)


class _File(Config):
    channels: list[Channel]


def load() -> list[Channel]:
    urls = enumerate(settings.NOTIFY_URLS.split(), 1)
    channels = [Channel(name=f"default-{number}", url=url) for number, url in urls]
    if not settings.NOTIFY_FILE:
        return channels
    path = Path(settings.NOTIFY_FILE).expanduser()
    documents = parse_yaml(path, read_text(path, MEGABYTE))
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise FileError(path, "it must hold one YAML document, with a list under `channels:`.")
    try:
        channels += _File.model_validate(documents[0]).channels
    except ValidationError as error:
        raise FileError(path, f"{explain(error)}.") from None
    if twice := [name for name, count in Counter(one.name for one in channels).items() if count > 1]:
        raise FileError(path, f"two channels have the same name: {listing(twice)}.")
    return channels


def named(name: str) -> Channel | None:
    return next((channel for channel in load() if channel.name == name), None)
