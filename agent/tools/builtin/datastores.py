from agent.tools.arguments import Name
from agent.tools.builtin import read
from agent.tools.tool import Context, ToolError
from incidents import queries
from integrations import datastores


@read
def inspect_datastore(ctx: Context, name: Name) -> object:
    """A PostgreSQL's or Redis's connections, locks, memory and lag."""
    service = queries.service(ctx.viewer, name, neighbours=False)
    if store := service.settings.datastore:
        return {"service": service.name, **vars(datastores.inspect(store))}
    cure = "Add `postgres:` or `redis:` to its entry in the services file."
    raise ToolError(f"{service} is not known to be a datastore. {cure}", code="not_configured")
