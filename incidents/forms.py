from typing import Any

from django import forms

from accounts.models import User
from core.web.forms import EditForm
from incidents import queries
from incidents.actions import EDITABLE
from incidents.models import MAX_SLUG, MAX_SUMMARY, MAX_TITLE, Incident


class _Prose(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Browsers send CRLF, which would make every untouched text look edited."""
        return str(super().to_python(value)).replace("\r\n", "\n")


class _Description(forms.Form):
    title = forms.CharField(max_length=MAX_TITLE)
    severity = forms.ChoiceField(choices=Incident.Severity.choices, initial=Incident.Severity.SEV2)
    runbook = forms.CharField(max_length=MAX_SLUG, required=False, help_text="A runbook's slug. Optional.")
    summary = _Prose(max_length=MAX_SUMMARY, required=False, widget=forms.Textarea({"rows": 5}))


class OpenIncidentForm(_Description):
    field_order = ["title", "service"]

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = queries.services(user).values_list("name", "name")
        self.fields["service"] = forms.ChoiceField(choices=[("", "No service"), *names], required=False)
        self.order_fields(self.field_order)


class EditIncidentForm(EditForm, _Description):
    field_order = ["title", "status"]

    def __init__(self, incident: Incident, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        statuses = [pair for pair in Incident.Status.choices if pair[0] != "resolved" or not incident.is_open]
        self.fields["status"] = forms.ChoiceField(choices=statuses, help_text="Resolving needs a signature.")
        self.order_fields(self.field_order)
        self.initial = {name: getattr(incident, name) for name in EDITABLE}
