from typing import Any

from django import forms
from django.db.models import QuerySet

from approvals.models import PLAN
from approvals.operations.base import Choices, Json, Operation
from approvals.proposing import MAX_REASON
from audit.rationales import MAX_RATIONALE
from incidents.models import Service

FIELDS: dict[str, type[forms.Field]] = {
    "string": forms.CharField,
    "integer": forms.IntegerField,
    "number": forms.FloatField,
    "boolean": forms.NullBooleanField,
}
# Of arguments that are chosen from a list.
LABELS = {"name": "Service", "incident_id": "Incident", "pid": "Session"}


class LinesField(forms.CharField):
    """A list, with one item on each line."""

    widget = forms.Textarea({"rows": 3, "placeholder": "One on each line"})

    def __init__(self, item: forms.Field, **options: Any) -> None:
        super().__init__(**options)
        self.item = item

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[Any] | None:
        return [self.item.clean(line) for line in super().clean(value).splitlines() if line.strip()] or None


def _kind(about: Any, schema: Json) -> Json:
    """An enumeration's type stands apart, under `$defs`."""
    kind = about.get("anyOf", [about])[0] if isinstance(about, dict) else None
    if isinstance(kind, dict) and "$ref" in kind:
        kind = schema.get("$defs", {}).get(kind["$ref"].rpartition("/")[2])
    return kind if isinstance(kind, dict) else {}


def _field_for(about: Json, schema: Json, choices: Choices | None, **options: Any) -> forms.Field:
    """Only a nested value is typed as JSON."""
    kind = _kind(about, schema)
    if plain := FIELDS.get(str(kind.get("type"))):
        listed = [(str(value), str(value)) for value in kind.get("enum", ())] or choices
        if listed and plain is not forms.NullBooleanField:
            is_open = not options["required"] and options["initial"] is None and listed[0][0]
            options["widget"] = forms.Select(choices=[("", "Not given"), *listed] if is_open else listed)
        return plain(**options)
    if item := FIELDS.get(str(_kind(kind.get("items"), schema).get("type"))):
        return LinesField(item(), **options)
    return forms.JSONField(**options)


class ProposalForm(forms.Form):
    """A field for each of an operation's arguments, and the reason. The operation itself judges the values."""

    def __init__(self, operation: Operation, choices: dict[str, Choices], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        schema = operation.Args.model_json_schema()
        self.own = list(schema["properties"])  # a team's tool may take the reason as an argument
        for name, about in schema["properties"].items():
            self.fields[name] = _field_for(
                about,
                schema,
                choices.get(name),
                label=LABELS.get(name) if name in choices else None,
                required=name in schema.get("required", ()),
                initial=self.initial.get(name, about.get("default")),
                help_text=about.get("description", ""),
            )
        if operation.name == PLAN:  # the page lists them
            self.fields["steps"].widget = forms.HiddenInput()
        self.fields["reason"] = forms.CharField(
            max_length=MAX_REASON,
            widget=forms.Textarea({"rows": 3}),
            help_text="The approver reads this first.",
        )

    def arguments(self) -> dict[str, Any]:
        given = self.cleaned_data.items()
        return {name: value for name, value in given if name in self.own and value not in (None, "")}


class FreezeForm(forms.Form):
    """`freezing` judges the values, as it does for the API."""

    service = forms.CharField(label="Freeze", required=False, widget=forms.Select)
    reason = forms.CharField(
        widget=forms.Textarea({"rows": 2, "maxlength": MAX_RATIONALE}), help_text="Shown on every page."
    )

    def __init__(self, services: QuerySet[Service], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = services.values_list("name", "name")
        self.fields["service"].widget.choices = [("", "Everything"), *names]
