"""Which built-in tools have anything to work on in this installation.

It goes by what is set up, not by what is broken just now, so a model's tools stay the same from turn to turn.
"""

import os

from django.db.models import Exists

from accounts.models import User
from agent.tools.tool import Tool
from approvals import operations
from incidents import queries
from incidents.models import Runbook
from incidents.oncall.models import Shift


def set_up(tools: list[Tool], viewer: User) -> list[Tool]:
    services = list(queries.services(viewer))
    entries = [one.settings for one in services]
    in_one_query = User.objects.filter(pk=viewer.pk)
    runbooks, shifts = in_one_query.values_list(
        Exists(Runbook.objects.all()), Exists(Shift.objects.all())
    ).get()
    needs = {
        ("search_service_logs", "summarize_service_logs"): any(one.logs for one in entries),
        ("get_pods", "get_pod_logs"): any(one.workload for one in entries),
        ("inspect_datastore",): any(one.postgres or one.redis for one in entries),
        ("query_metrics",): os.environ.get("PROMETHEUS_URL", "").strip(),
        ("get_runbook", "search_runbooks"): runbooks,
        ("get_oncall_schedule",): shifts,
    }
    idle = {name for names, is_met in needs.items() if not is_met for name in names}
    idle |= {name for name, operation in operations.registry.items() if not operation.is_set_up(services)}
    return [tool for tool in tools if tool.name not in idle]
