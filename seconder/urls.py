from django.urls import include, path, re_path

from core.web import api, live, pages
from seconder import checklist, health, home, metrics, reference

urlpatterns = [
    path("", home.home, name="home"),
    path("setup/", checklist.page, name="setup"),
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("metrics", metrics.scrape),
    path("stale/", pages.stale_banner, name="stale"),
    path("live/<topics>/", live.stream, name="live"),
    path("", include("accounts.urls")),
    path("", include("incidents.urls")),
    path("", include("approvals.urls")),
    path("", include("agent.urls")),
    path("", include("reports.urls")),
    path("", include("audit.urls")),
    path("docs/api/", reference.page, name="api-reference"),
    path("docs/api/openapi.json", reference.download, name="api-document"),
    path("api/v1/openapi.json", reference.document),
    re_path(r"^api/(?P<rest>[\s\S]*)", api.fallback),  # `<path:>` would let a line break past
]

handler400 = "core.web.pages.bad_request"
handler403 = "core.web.pages.forbidden"
handler404 = "core.web.pages.not_found"
handler500 = "core.web.pages.server_error"
