from django.urls import path

from agent.chat import api, views
from agent.findings import views as findings
from agent.protocols.a2a import card
from agent.protocols.a2a import server as a2a
from agent.protocols.mcp import server as mcp
from agent.tools import views as tools

urlpatterns = [
    path("chat/", views.conversation_list, name="conversations"),
    path("chat/completions/", views.completions, name="completions"),
    path("chat/<uuid:id_>/", views.conversation_detail, name="conversation"),
    path("chat/<uuid:id_>/from/<int:start>/", views.tail, name="conversation-tail"),
    *(
        path(f"chat/<uuid:id_>/{verb}/", views.act, {"verb": verb}, name=f"conversation-{verb}")
        for verb in ("send", "stop", "retry")
    ),
    path("incidents/<id_>/look/", findings.look_again, name="incident-look"),
    path("incidents/<id_>/cause/", findings.cause, name="incident-cause"),
    path("api/v1/incidents/<id_>/finding/", findings.api),
    path("api/v1/conversations/", api.conversations),
    path("api/v1/conversations/<uuid:id_>/", api.conversation),
    path("api/v1/conversations/<uuid:id_>/messages/", api.messages),
    path("api/v1/conversations/<uuid:id_>/stop/", api.stop),
    path("api/v1/conversations/<uuid:id_>/retry/", api.retry),
    path("api/v1/mcp/", mcp.Server.as_view()),
    path("api/v1/a2a/", a2a.Server.as_view(), name="a2a"),
    path(".well-known/agent-card.json", card.card),
    path("tools/", tools.tool_list, name="tools"),
    path("tools/<name>/on/", tools.switch, {"on": True}, name="tool-on"),
    path("tools/<name>/off/", tools.switch, {"on": False}, name="tool-off"),
    path("api/v1/tools/<name>/", api.tool),
]
