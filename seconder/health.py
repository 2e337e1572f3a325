"""The two routes that need no sign-in, for load balancers and supervisors."""

import logging

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from core.commands import schema_is_current
from core.jobs import heartbeats


@login_not_required
@require_safe
def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@login_not_required
@require_safe
def ready(request: HttpRequest) -> JsonResponse:
    try:
        checks = {"database": True, "schema": schema_is_current()}
        running = heartbeats.live_roles() if checks["schema"] else set()
        checks |= {role: role in running for role in heartbeats.ROLES}
    except Error:
        checks = {"database": False}
    if settings.REDIS_URL:
        from core.pubsub import redis_pubsub  # slow to import

        checks["broker"] = not redis_pubsub.trouble()
    ok = all(checks.values())
    state = {"status": "ok" if ok else "unavailable", "checks": checks}
    return JsonResponse(state, status=200 if ok else 503)


def worth_logging(record: logging.LogRecord) -> bool:
    """Django logs each 5xx as an error, and "not ready" is an answer that is polled for."""
    return getattr(getattr(record, "request", None), "path", "") != "/readyz" or bool(record.exc_info)


logging.getLogger("django.request").addFilter(worth_logging)
