from typing import Any

from django.forms import IntegerField
from django_filters import ChoiceFilter, Filter


class OneOf(ChoiceFilter):
    """A choice whose error lists the valid ones."""

    def __init__(self, values: list[str], **options: Any) -> None:
        super().__init__(
            choices=[(value, value) for value in values],
            empty_label="any",
            error_messages={"invalid_choice": f"Use one of {', '.join(values)}."},
            **options,
        )


class WholeNumber(Filter):
    field_class = IntegerField
