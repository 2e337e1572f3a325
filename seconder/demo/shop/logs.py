"""Rotating log files, in three formats, as services written by different teams would have."""

import json
import logging
from collections.abc import Callable
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler

MAX_BYTES = 512 * 1024
OLD_FILES = 2

Style = Callable[[dict[str, str]], str]


def plain(fields: dict[str, str]) -> str:
    line = f"{fields['time']} {fields['level'].upper()} [{fields['pid']}] {fields['msg']}"
    return f"{line}\n{fields['stack']}" if "stack" in fields else line


def logfmt(fields: dict[str, str]) -> str:
    return " ".join(f"{key}={json.dumps(value) if ' ' in value else value}" for key, value in fields.items())


class _Formatter(logging.Formatter):
    def __init__(self, style: Style) -> None:
        super().__init__()
        self.render = style

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": str(record.process),
            "msg": record.getMessage(),
        }
        if record.exc_info:
            fields["stack"] = self.formatException(record.exc_info)
        return self.render(fields)


def open_log(name: str, style: Style) -> logging.Logger:
    handler = RotatingFileHandler(
        f"logs/{name}.log", maxBytes=MAX_BYTES, backupCount=OLD_FILES, encoding="utf-8"
    )
    handler.setFormatter(_Formatter(style))
    log = logging.Logger(name, logging.INFO)
    log.addHandler(handler)
    return log
