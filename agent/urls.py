from django.urls import path

from agent import api, tool_views, views
from agent.a2a import card
from agent.a2a import server as a2a
from agent.mcp import server as mcp
from agent.timeline import views as timeline

urlpatterns = [
    path("chat/", views.conversation_list, name="conversations"),
    path("chat/<uuid:id_>/", views.conversation_detail, name="conversation"),
    path("chat/<uuid:id_>/from/<int:start>/", views.tail, name="conversation-tail"),
    *(
        path(f"chat/<uuid:id_>/{verb}/", views.act, {"verb": verb}, name=f"conversation-{verb}")
        for verb in ("send", "stop", "retry")
    ),
    path("incidents/<id_>/metrics/", timeline.metrics, name="incident-metrics"),
    path("incidents/<id_>/postmortem/", timeline.postmortem_page, name="postmortem"),
    path("api/v1/incidents/<id_>/timeline/", timeline.timeline_api),
    path("api/v1/incidents/<id_>/postmortem/", timeline.postmortem_api),
    path("api/v1/conversations/", api.conversations),
    path("api/v1/conversations/<uuid:id_>/", api.conversation),
    path("api/v1/conversations/<uuid:id_>/messages/", api.messages),
    path("api/v1/conversations/<uuid:id_>/stop/", api.stop),
    path("api/v1/conversations/<uuid:id_>/retry/", api.retry),
    path("api/v1/mcp/", mcp.Server.as_view()),
    path("api/v1/a2a/", a2a.Server.as_view(), name="a2a"),
    path(".well-known/agent-card.json", card.card),
    path("tools/", tool_views.tool_list, name="tools"),
    path("tools/<name>/on/", tool_views.switch, {"on": True}, name="tool-on"),
    path("tools/<name>/off/", tool_views.switch, {"on": False}, name="tool-off"),
    path("api/v1/tools/<name>/", api.tool),
]
