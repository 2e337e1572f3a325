from accounts.models import Role, User
from audit.recording import audited, record
from core.errors import Refusal
from core.text import storable
from core.web import live
from incidents.actions import DOUBLE_TAP
from incidents.models import Incident
from incidents.notes.models import MAX_NOTE, Note
from masking import mask_personal, mask_secrets


def add_note(incident: Incident, *, user: User, text: str, by_agent: bool = False) -> Note:
    """Give it an incident from `queries.incident`. A repeat of the author's last note is not saved."""
    user.require(Role.ENGINEER)
    text = storable(text).replace("\r\n", "\n").strip()
    if not text:
        raise Refusal("invalid", "Type a note first.")
    if len(text) > MAX_NOTE:
        raise Refusal("invalid", f"A note is at most {MAX_NOTE:,} characters, not {len(text):,}.")
    note = Note(incident=incident, author=user, by_agent=by_agent, text=mask_secrets(text))
    with audited():
        last = incident.notes.filter(author=user).first()
        # When a form is sent twice, someone else's note may come between the two.
        in_a_row = last and (last == incident.notes.first() or note.created_at - last.created_at < DOUBLE_TAP)
        if last and in_a_row and last.text == note.text:
            return last
        note.save()
        record(
            "incident.noted",
            actor=user.username,
            **incident.audit_columns,
            note=note.pk,
            text=mask_personal(note.text),
            by_agent=by_agent,
        )
        live.announce(*{incident.topic, (incident.merged_into or incident).topic})
    return note
