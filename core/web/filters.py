import re
from datetime import MAXYEAR, MINYEAR, datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import F, Func, Q, QuerySet, Subquery
from django.forms import DateTimeField, IntegerField
from django_filters import ChoiceFilter, Filter, FilterSet

_CLOCK = re.compile(r"\d(?:[Tt]|\s+(?=\d\d?:))(?P<digits>[\d:]+)(?P<fraction>[.,])?")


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


class EndField(MomentField):
    """The last instant of the day, hour, minute or second that was typed."""

    def clean(self, value: Any) -> datetime | None:
        start: datetime | None = super().clean(value)
        clock = _CLOCK.search(str(value))
        if start is None or (clock and clock["fraction"]):
            return start
        parts = min((len(clock["digits"].replace(":", "")) + 1) // 2, 3) if clock else 0
        return start + timedelta(**{("days", "hours", "minutes", "seconds")[parts]: 1}) - timedelta.resolution


class Since(Filter):
    """With `Until`, for a list in key order. Given only times, the database would walk the whole table by key."""

    parent: FilterSet
    field_class = MomentField
    lookup, edge = "gte", "MIN"

    def filter(self, rows: QuerySet[Any], value: datetime | None) -> QuerySet[Any]:
        if value is None:
            return rows
        given = self.parent.form.cleaned_data
        ends = {"time__gte": given["since"], "time__lte": given["until"]}
        period = {lookup: time for lookup, time in ends.items() if time}
        # Plus zero, so that it reads the index of times. Times need not rise with the key: a clock can step back.
        keys = (
            rows.model._default_manager.filter(**period)
            .order_by()
            .values(edge=Func(F("pk") + 0, function=self.edge))
        )
        return rows.filter(Q((f"pk__{self.lookup}", Subquery(keys))), **period)


class Until(Since):
    field_class = EndField
    lookup, edge = "lte", "MAX"
