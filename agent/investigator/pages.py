"""What only a person may do. The investigator does none of it, and gives the button."""

from django.urls import reverse

from agent.investigator.activity import timeline
from agent.investigator.phrases import cite, incident_line, paragraphs
from agent.investigator.request import Request
from agent.investigator.scope import incident_of, need
from agent.investigator.script import Button, Reply, Script

# By question: what to say, the button's label, and its route.
_OF_AN_INCIDENT = {
    "take": (
        "Only you can take it. The button assigns it to you, and stops its escalation.",
        "Take {}",
        "incident-acknowledge",
    ),
    "assign": ("Only a person can assign it.", "Assign {}", "incident-assign"),
    "merge": ("Only a person can merge incidents.", "Merge {}", "incident-merge"),
    "update": (
        "The form starts from a draft made of the records, which you edit and send.",
        "Draft an update on {}",
        "incident-update",
    ),
    "postmortem": (
        "Its postmortem starts from a draft made of the records.",
        "The postmortem of {}",
        "postmortem-read",
    ),
    "timeline": ("Its whole timeline is on its page.", "The timeline of {}", "incident"),
    "edit": ("Only a person can change its severity or title.", "Edit {}", "incident-edit"),
}
_OTHERS = {
    "sign": ("Only a person can sign, refuse or withdraw a proposal, on its page.", "Approvals", "proposals"),
    "followups": (
        "The open follow-ups have their own page. Add one on its incident's page.",
        "Follow-ups",
        "follow-ups",
    ),
    "declare": ("Only a person can open an incident.", "Open an incident", "incident-open"),
}
QUESTIONS = (*_OF_AN_INCIDENT, *_OTHERS)


def page(request: Request) -> Script[Reply]:
    if request.intent in _OTHERS:
        said, label, route = _OTHERS[request.intent]
        number = request.values.get("PROPOSAL")
        target = reverse("proposal", args=[number]) if number else reverse(route)
        return Reply(
            said, [Button(kind="link", label=f"Proposal #{number}" if number else label, target=target)]
        )
    id_ = yield from incident_of(request)
    found = yield from need("get_incident", incident_id=id_)
    intent, holder = request.intent, found["incident"]["assignee"]
    if intent == "take" and holder == request.asker and found["incident"]["acknowledged_at"]:
        return Reply(f"You have {id_} already. {cite(found)}", [])
    if intent == "take" and holder not in (None, request.asker):
        intent = "assign"
    said, label, route = _OF_AN_INCIDENT[intent]
    button = Button(
        kind="post" if intent == "take" else "link",
        label=label.format(id_),
        target=reverse(route, args=[id_]),
    )
    about = f"{incident_line(found['incident'])} {cite(found)}"
    if intent == "timeline":
        return Reply(paragraphs(about, (yield from timeline(found["incident"])), said), [button])
    return Reply(paragraphs(said, about), [button])
