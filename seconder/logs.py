"""The two forms of our own log. Both keep secrets out, in tracebacks too."""

import json
import logging
from datetime import UTC, datetime

from core import tracing
from core.web import request_ids
from masking import mask_secrets


class _Masked(logging.Formatter):
    def fields(self, record: logging.LogRecord) -> dict[str, str | int]:
        return {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process or 0,
            # Django logs a response's error status after the request's span has ended.
            "request_id": tracing.request_id() or request_ids.id_of(getattr(record, "request", None)),
            "message": mask_secrets(super().format(record)),
        }


class Text(_Masked):
    def format(self, record: logging.LogRecord) -> str:
        fields = self.fields(record)
        request = f" [{fields['request_id']}]" if fields["request_id"] else ""
        # Indented, so that a line break in a message cannot pass for the start of another record.
        message = "\n    ".join(str(fields["message"]).splitlines())
        return f"{fields['time']} {fields['level']} {fields['logger']}{request}: {message}"


class Json(_Masked):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self.fields(record))
