"""Finding and masking secrets and personal values, in time linear in the text."""

from audit.masking.personal import Span, find_personal, mask_personal
from audit.masking.secrets import mask_secrets
from audit.masking.values import map_text, texts

__all__ = ["Span", "find_personal", "map_text", "mask_personal", "mask_secrets", "texts"]
