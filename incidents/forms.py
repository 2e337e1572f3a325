from typing import Any

from django import forms

from accounts.models import User
from core.text import shorten
from core.web.forms import EditForm
from incidents import queries
from incidents.actions import EDITABLE
from incidents.models import MAX_SLUG, MAX_SUMMARY, MAX_TITLE, Incident, Runbook


class _Prose(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Browsers send CRLF, which would make every untouched text look edited."""
        return str(super().to_python(value)).replace("\r\n", "\n")


class _Description(forms.Form):
    title = forms.CharField(max_length=MAX_TITLE)
    severity = forms.ChoiceField(choices=Incident.Severity.choices, initial=Incident.Severity.SEV2)
    runbook = forms.CharField(max_length=MAX_SLUG, required=False, widget=forms.Select)
    summary = _Prose(max_length=MAX_SUMMARY, required=False, widget=forms.Textarea({"rows": 5}))

    def offer_choices(self, user: User, incident: Incident | None = None) -> None:
        """What the incident has now is a choice too, even if it is retired or not loaded."""
        services = {"": "No service"} | dict(queries.services(user).values_list("name", "name"))
        runbooks = {"": "None" if incident else "The service's own"}
        for slug, title in Runbook.objects.order_by("title").values_list("slug", "title"):
            runbooks[slug] = shorten(title if title == slug else f"{title} ({slug})", 100)
        if incident:
            services.setdefault(incident.service_name, incident.service_name)
            runbooks.setdefault(incident.runbook, f"{incident.runbook} (not loaded)")
        self.fields["service"] = forms.ChoiceField(choices=list(services.items()), required=False)
        self.fields["runbook"].widget.choices = list(runbooks.items())
        self.order_fields(self.field_order)


class OpenIncidentForm(_Description):
    field_order = ["title", "service"]

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer_choices(user)


class EditIncidentForm(EditForm, _Description):
    field_order = ["title", "status", "service"]

    def __init__(self, user: User, incident: Incident, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        statuses = [pair for pair in Incident.Status.choices if pair[0] != "resolved" or not incident.is_open]
        self.fields["status"] = forms.ChoiceField(choices=statuses)
        self.offer_choices(user, incident)
        self.initial = {name: getattr(incident, name) for name in EDITABLE} | {
            "service": incident.service_name
        }
        if self.is_bound and "service" not in self.data:  # left out, it stays as it is
            del self.fields["service"]
