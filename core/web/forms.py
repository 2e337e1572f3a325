"""What edit forms share."""

import hashlib
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from core.text import quote, storable


class _OpenedField(forms.CharField):
    def has_changed(self, initial: Any, data: Any) -> bool:
        return False


def _texts(value: Any) -> list[str]:
    """A value in the form in which a browser would post it."""
    values = value if isinstance(value, list | tuple) else [value]
    return sorted("" if one is None else str(one).replace("\r\n", "\n").strip() for one in values)


def _digest(name: str, value: Any) -> str:
    return hashlib.sha256(storable(repr([name, _texts(value)])).encode()).hexdigest()[:16]


class EditForm(forms.Form):
    """Is invalid if its record changed since it was opened, and says what changed.

    Give it the record's present values as its initial ones, as a ModelForm does. Read the record, validate and
    save inside one `audited()`. Shown again, the form keeps what was typed, has the new value in each field that
    was left alone, and can be saved.
    """

    opened = _OpenedField(required=False, widget=forms.HiddenInput)  # a digest of each value first shown

    def _stored(self) -> dict[str, Any]:
        return {
            name: field.prepare_value(self[name].initial)
            for name, field in self.fields.items()
            if name != "opened" and not field.disabled
        }

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        if field_name == "opened":
            return " ".join(_digest(name, value) for name, value in self._stored().items())
        return super().get_initial_for_field(field, field_name)

    def full_clean(self) -> None:
        super().full_clean()
        if not self.is_bound or not (opened := (self["opened"].data or "").split()):
            return
        # A field that already holds what was typed is no conflict, as when Save is pressed twice.
        changed = {
            name: value
            for name, value in self._stored().items()
            if _digest(name, value) not in opened and _texts(value) != _texts(self[name].data)
        }
        if not changed:
            return
        data: Any = self.data.copy()  # type: ignore[attr-defined]
        data[self.add_prefix("opened")] = self["opened"].initial
        for name, value in changed.items():
            if _digest(name, self[name].data) in opened:
                data.setlist(self.add_prefix(name), _texts(value))
        self.data = data
        changes = " ".join(
            f"{self[name].label}: now {self._in_words(name, changed[name])}." for name in changed
        )
        problem = (
            f"Nothing was saved, because this changed after you opened it. {changes} "
            "Your own edits are kept below. Check them, and save again."
        )
        self.add_error(None, ValidationError(problem, code="changed"))

    def _in_words(self, name: str, value: Any) -> str:
        if isinstance(value, bool):
            return "ticked" if value else "unticked"
        labels = {str(key): str(label) for key, label in getattr(self.fields[name], "choices", [])}
        return ", ".join(quote(labels.get(text, text)) for text in _texts(value) if text) or "empty"
