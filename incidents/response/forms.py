from typing import Any

from django import forms
from django.db.models import QuerySet

from accounts.models import User
from core.text import shorten
from incidents import readers
from incidents.models import Incident, Service
from incidents.response.models import MAX_FOLLOW_UP

MAX_CHOICES = 200


def _engineers(service: Service | None) -> list[tuple[str, str]]:
    return list(readers.people(service).filter(is_engineer=True).values_list("username", "username"))


class AssignForm(forms.Form):
    def __init__(self, service: Service | None, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [("", "Nobody"), *_engineers(service)]
        self.fields["to"] = forms.ChoiceField(label="Assign to", choices=choices, required=False)


class HandOverForm(forms.Form):
    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        others = [pair for pair in _engineers(None) if pair[0] != user.username]
        self.fields["to"] = forms.ChoiceField(
            label="Hand all of mine to",
            choices=[("", "Choose…" if others else "There is no other engineer"), *others],
        )


class MergeForm(forms.Form):
    # Any id passes here, so that one which has just been resolved gets the action's own explanation.
    into = forms.CharField(label="Merge into", widget=forms.Select)

    def __init__(self, others: QuerySet[Incident], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(one.id, f"{one.id} {shorten(one.title, 80)}") for one in others[:MAX_CHOICES]]
        self.fields["into"].widget.choices = choices or [("", "No other incident is open")]


class ResolveForm(forms.Form):
    rationale = forms.CharField(label="Why is it over?", widget=forms.Textarea({"rows": 3}))


class FollowUpForm(forms.Form):
    text = forms.CharField(label="What is to be done?", max_length=MAX_FOLLOW_UP)

    def __init__(self, service: Service | None, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["owner"] = forms.ChoiceField(
            choices=[("", "Nobody"), *_engineers(service)], required=False
        )
