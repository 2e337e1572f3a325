from typing import Any

from django import forms
from django.db.models import QuerySet

from approvals.operations.base import Operation
from approvals.proposing import MAX_REASON
from approvals.rationales import MAX_RATIONALE
from incidents.models import Service

FIELDS: dict[str, type[forms.Field]] = {
    "string": forms.CharField,
    "integer": forms.IntegerField,
    "number": forms.FloatField,
    "boolean": forms.NullBooleanField,
}


def _field_for(about: dict[str, Any], schema: dict[str, Any]) -> type[forms.Field]:
    """An enumeration's type stands apart, under `$defs`. Whatever is not one plain type is typed as JSON."""
    kind = about.get("anyOf", [about])[0]
    if isinstance(kind, dict) and "$ref" in kind:
        kind = schema.get("$defs", {}).get(kind["$ref"].rpartition("/")[2])
    return FIELDS.get(str(kind.get("type")), forms.JSONField) if isinstance(kind, dict) else forms.JSONField


class ProposalForm(forms.Form):
    """A field for each of an operation's arguments, and the reason. The operation itself judges the values."""

    def __init__(self, operation: Operation, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        schema = operation.Args.model_json_schema()
        self.own = list(schema["properties"])  # a team's tool may take the reason as an argument
        for name, about in schema["properties"].items():
            self.fields[name] = _field_for(about, schema)(
                required=name in schema.get("required", ()), help_text=about.get("description", "")
            )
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
