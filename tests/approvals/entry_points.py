"""The page and the API behind one face, so that each rule is tested through both."""

import html
from dataclasses import dataclass

from approvals.models import Proposal
from tests.support import factories
from tests.support.target import RATIONALE


@dataclass
class Answer:
    status: int
    text: str


def page_of(person, proposal):
    return html.unescape(factories.browser(person).get(proposal.get_absolute_url()).text)


def now(proposal):
    return Proposal.objects.get(pk=proposal.pk)


class Door:
    def sign(self, person, proposal, **given):
        return self.act(
            person, proposal, "approve", **{"rationale": RATIONALE, "digest": proposal.digest} | given
        )

    def refuse(self, person, proposal, rationale="The cause is upstream."):
        return self.act(person, proposal, "reject", rationale=rationale)

    def break_glass(self, person, proposal, **given):
        fields = {"rationale": "Nobody answers, and checkout is down.", "digest": proposal.digest}
        return self.act(person, proposal, "break-glass", **fields | given)

    def review(self, person, proposal, rationale="It was the right call."):
        return self.act(person, proposal, "review", rationale=rationale)

    def freeze(self, person, service="", reason="Year-end close."):
        return self.post(person, f"{self.root}freezes/", {"service": service, "reason": reason})

    def lift(self, person, freeze):
        return self.post(person, f"{self.root}freezes/{freeze.pk}/lift/", {})


class Page(Door):
    root = "/approvals/"

    def read(self, person, proposal):
        return page_of(person, proposal)

    def post(self, person, url, fields):
        response = factories.browser(person).post(url, fields, follow=True)
        return Answer(response.status_code, html.unescape(response.text))

    def act(self, person, proposal, action, **fields):
        return self.post(person, proposal.get_absolute_url(), {"do": action, **fields})

    def settle(self, person, proposal, outcome, rationale=RATIONALE):
        return self.act(person, proposal, outcome, rationale=rationale)


class Api(Door):
    root = "/api/v1/"

    def read(self, person, proposal):
        return factories.api(person).get(f"{self.root}proposals/{proposal.pk}/").text

    def post(self, person, url, fields):
        response = factories.api(person).post(url, fields)
        return Answer(response.status_code, response.text)

    def act(self, person, proposal, action, **fields):
        return self.post(person, f"{self.root}proposals/{proposal.pk}/{action}/", fields)

    def settle(self, person, proposal, outcome, rationale=RATIONALE):
        return self.act(person, proposal, "settle", outcome=outcome, rationale=rationale)
