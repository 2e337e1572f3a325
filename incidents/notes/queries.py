from typing import Self

from django.db.models import QuerySet
from pydantic import BaseModel

from accounts.models import User
from incidents.notes.models import Note
from incidents.queries import visible_to
from incidents.records import Time


class NoteRecord(BaseModel):
    author: str
    by_agent: bool
    time: Time
    text: str

    @classmethod
    def of(cls, note: Note) -> Self:
        return cls(author=str(note.author), by_agent=note.by_agent, time=note.created_at, text=note.text)


def notes(user: User) -> QuerySet[Note]:
    """Newest first. Whoever may see an incident may read its notes."""
    return Note.objects.filter(visible_to(user, "incident__service__")).select_related("author")
