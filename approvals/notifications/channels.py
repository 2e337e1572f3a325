"""Where notifications go. The operator's file is read anew each time, so an edit needs no restart."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from django.conf import settings
from pydantic import Field, StringConstraints, ValidationError

from approvals import rules
from approvals.models import Notification, Proposal
from core.errors import listing
from core.text import explain
from incidents.service_settings import TeamName
from integrations.config import Config
from integrations.files.documents import parse_yaml
from integrations.files.text import MEGABYTE, FileError, read_text

Kind = Notification.Kind
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Channel(Config):
    name: Annotated[Words, Field(max_length=100)]
    url: Words = Field(repr=False)  # Apprise's; it may hold `${NAME}`
    teams: list[TeamName] = []  # with none, it hears of every team's proposals
    events: list[Kind] = list(Kind)

    def _serves(self, teams: list[str]) -> bool:
        return bool({team.lower() for team in teams} & {team.lower() for team in self.teams})

    def hears(self, kind: str, proposal: Proposal) -> bool:
        """Its teams own the service or sign for it. Of a break-glass, every team hears."""
        concerned = [*_owner(proposal), *rules.rules_for(proposal).teams]
        return kind in self.events and (not self.teams or kind == Kind.BREAK_GLASS or self._serves(concerned))

    def may_know(self, proposal: Proposal) -> bool:
        """A restricted service is named only in a channel that is its owner's alone."""
        restricted = proposal.service and proposal.service.restricted
        return not restricted or (len(self.teams) == 1 and self._serves(_owner(proposal)))


class _File(Config):
    channels: list[Channel]


def _owner(proposal: Proposal) -> list[str]:
    return [proposal.service.owner.name] if proposal.service and proposal.service.owner else []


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
