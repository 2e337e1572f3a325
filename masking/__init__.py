"""Finding and masking secrets and personal values, in time linear in the text."""

from masking.personal import Span, find_personal, mask_personal
from masking.secrets import mask_secrets
from masking.values import map_text, texts

__all__ = ["Span", "find_personal", "map_text", "mask_personal", "mask_secrets", "texts"]
