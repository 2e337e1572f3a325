from django.urls import include, path

from core import api, live
from seconder import health, home, metrics

urlpatterns = [
    path("", home.home, name="home"),
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("metrics", metrics.scrape),
    path("live/<topics>/", live.stream, name="live"),
    path("", include("accounts.urls")),
    path("", include("incidents.urls")),
    path("", include("approvals.urls")),
    path("", include("agent.urls")),
    path("", include("audit.urls")),
    path("api/<path:rest>", api.fallback),
]

handler400 = "core.pages.bad_request"
handler403 = "core.pages.forbidden"
handler404 = "core.pages.not_found"
handler500 = "core.pages.server_error"
