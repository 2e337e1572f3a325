"""The agent card. It is public, so it says what Seconder does, and nothing about this installation."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.urls import reverse
from django.views.decorators.http import require_safe

from agent.protocols import jsonrpc

VERSION = "1.0"
SKILLS = [
    {
        "id": "investigate",
        "name": "Investigate an incident",
        "description": "Reads status, logs, metrics, changes and runbooks, and names likely causes with evidence.",
        "tags": ["incidents", "diagnosis"],
        "examples": ["What is broken?", "Investigate INC-001"],
    },
    {
        "id": "propose",
        "name": "Propose a fix",
        "description": (
            "Proposes a write, such as a restart. The task is then input-required, with a link to the page "
            "where a second person decides. No message can sign."
        ),
        "tags": ["remediation", "approval"],
        "examples": ["Restart inventory", "Resolve INC-001"],
    },
]


def site(request: HttpRequest) -> str:
    return str(settings.SECONDER_URL or request.build_absolute_uri("/").rstrip("/"))


@login_not_required
@require_safe
def card(request: HttpRequest) -> JsonResponse:
    interface = {
        "url": site(request) + reverse("a2a"),
        "protocolBinding": "JSONRPC",
        "protocolVersion": VERSION,
    }
    token = {"scheme": "Bearer", "description": "The API token of someone with the engineer role."}
    return JsonResponse(
        {
            **jsonrpc.identity(),
            "description": "Investigates incidents and proposes fixes. A second person signs each one.",
            "supportedInterfaces": [interface],
            "capabilities": {"streaming": False, "pushNotifications": False},
            "securitySchemes": {"token": {"httpAuthSecurityScheme": token}},
            "securityRequirements": [{"schemes": {"token": {"list": []}}}],
            "defaultInputModes": ["text/plain"],
            "defaultOutputModes": ["text/markdown", "text/plain", "application/json"],
            "skills": SKILLS,
        }
    )
