from typing import Annotated, Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.queries import signed_in
from core.web.api import Route, list_response
from core.web.bodies import Body, Words, body, stated
from core.web.pages import posted, refusal_on
from incidents import queries as incidents
from incidents.api import INCIDENT
from incidents.notes import actions, queries
from incidents.notes.models import MAX_NOTE, Note
from incidents.response.views import engineer_on


class NoteForm(forms.Form):
    text = forms.CharField(label="Note", widget=forms.Textarea)


class NewNote(Body, json_schema_extra={"examples": [{"text": "The pool filled up after the deploy."}]}):
    text: Annotated[Words, stated(maxLength=MAX_NOTE)]


def add(request: HttpRequest, id_: str) -> HttpResponse:
    user, incident = engineer_on(request, id_)
    form = NoteForm(posted(request))
    if form.is_valid():
        with refusal_on(form):
            actions.add_note(incident, user=user, **form.cleaned_data)
            return redirect(f"{incident.get_absolute_url()}#add-note")
    context = {"form": form, "title": f"Add a note to {incident.id}", "button": "Add note"}
    return render(request, "form.html", context, status=400 if form.errors else 200)


def _record(note: Note) -> dict[str, Any]:
    return queries.NoteRecord.of(note).model_dump()


@Route("GET", "List notes", queries.NoteRecord, "Newest first.", paged_by=int, parameters=[INCIDENT])
@Route("POST", "Add a note", queries.NoteRecord, takes=NewNote, parameters=[INCIDENT], statuses=[201])
def api(request: Request, id_: str) -> Response:
    user = signed_in(request)
    incident = incidents.incident(user, id_)
    if request.method == "POST":
        note = actions.add_note(incident, user=user, text=body(request, NewNote).text)
        return Response(_record(note), status=201)
    return list_response(
        request, queries.notes(user).filter(incident__in=incident.with_merged()), _record, "-id"
    )
