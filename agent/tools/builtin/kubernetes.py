from typing import Annotated, Any

from pydantic import Field

from agent.tools.arguments import Name, Words
from agent.tools.builtin import read
from agent.tools.tool import Context, ToolError
from incidents import queries
from integrations.errors import IntegrationError
from integrations.kubernetes.config import Workload


def _workload(ctx: Context, name: str) -> Workload:
    service = queries.service(ctx.viewer, name, neighbours=False)
    if workload := service.settings.workload:
        return workload
    cure = "Add `kubernetes:` to its entry in the services file."
    raise ToolError(f"{service} is not known to run on Kubernetes. {cure}", code="not_configured")


@read
def get_pods(ctx: Context, service: Name) -> dict[str, Any]:
    """A Kubernetes service's pod states and events."""
    from integrations.kubernetes import reads  # loads lightkube

    workload = _workload(ctx, service)
    found = {"workload": str(workload), **vars(reads.pods(workload))}
    try:
        events = reads.events(workload)
    except IntegrationError as error:  # a role that may list pods need not be one that may list events
        return found | {"events_failed": str(error)}
    return found | {"events": events.events, "truncated": found["truncated"] or events.truncated}


@read
def get_pod_logs(
    ctx: Context,
    service: Name,
    pod: Words | None = None,
    container: Words | None = None,
    previous: bool = False,
    limit: Annotated[int, Field(ge=1, le=100)] = 30,
) -> object:
    """Logs of the least healthy pod, or a named one. `previous`: from before its last crash."""
    from integrations.kubernetes import reads  # loads lightkube

    return reads.pod_logs(_workload(ctx, service), pod or None, container or None, previous, limit)
