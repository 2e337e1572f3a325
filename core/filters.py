from datetime import MAXYEAR, MINYEAR, datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.forms import DateTimeField, IntegerField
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


class MomentField(DateTimeField):
    def validate(self, value: datetime | None) -> None:
        super().validate(value)
        if value and not MINYEAR < value.year < MAXYEAR:  # in UTC it might fall off the calendar
            raise ValidationError("That year is out of range.")


class Moment(Filter):
    field_class = MomentField
