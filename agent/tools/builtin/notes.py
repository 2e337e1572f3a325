from typing import Annotated

from pydantic import BaseModel, Field, WithJsonSchema

from accounts.models import User
from agent.tools.arguments import Name
from agent.tools.builtin import READ, read
from agent.tools.functions import tool
from agent.tools.tool import Context, ToolError
from core.errors import listing
from incidents import queries, readers
from incidents.models import Incident
from incidents.notes import actions
from incidents.notes.models import MAX_NOTE
from incidents.notes.queries import NoteRecord, notes

MAX_NOTES = 20
MAX_EARLIER_NOTES = 5


class SavedNote(BaseModel):
    incident: str
    note: NoteRecord


class Recalled(BaseModel):
    incident: str
    notes: list[NoteRecord]
    truncated: bool
    follows: str | None = None  # the last incident with the same alert
    earlier_notes: list[NoteRecord] = []


def _check_readers(viewer: User, incident: Incident, text: str) -> None:
    """What the agent read in one person's name must not reach people who may not see it."""
    if named := readers.given_away(viewer, incident.service, text):
        raise ToolError(
            f"Not saved: it speaks of {listing(sorted(named))}, which not all readers of {incident.id} may see. "
            "A person can add it on the incident's page."
        )


@tool(**READ | {"side_effect": "annotate"})
def save_incident_note(
    ctx: Context,
    incident_id: Name,
    text: Annotated[str, Field(min_length=1, max_length=MAX_NOTE), WithJsonSchema({"type": "string"})],
) -> SavedNote:
    """Save a finding on an incident, for its team."""
    incident = queries.incident(ctx.viewer, incident_id)
    _check_readers(ctx.viewer, incident, text)
    note = actions.add_note(incident, user=ctx.user, text=text, by_agent=True)
    return SavedNote(incident=incident.id, note=NoteRecord.of(note))


@read
def recall_incident_context(ctx: Context, incident_id: Name) -> Recalled:
    """An incident's notes, newest first."""
    incident = queries.incident(ctx.viewer, incident_id)
    theirs = notes(ctx.viewer).filter(incident__in=incident.with_merged())
    found = [NoteRecord.of(note) for note in theirs[: MAX_NOTES + 1]]
    recalled = Recalled(incident=incident.id, notes=found[:MAX_NOTES], truncated=len(found) > MAX_NOTES)
    if earlier := queries.incidents(ctx.viewer).filter(recurrences=incident).first():
        recalled.follows = earlier.id
        recalled.earlier_notes = [
            NoteRecord.of(note) for note in notes(ctx.viewer).filter(incident=earlier)[:MAX_EARLIER_NOTES]
        ]
    return recalled
