import logging

from audit.masking import mask_secrets


class MaskingFormatter(logging.Formatter):
    """Keeps secrets out of our own log, tracebacks included."""

    def format(self, record: logging.LogRecord) -> str:
        return mask_secrets(super().format(record))
