"""The versions, keys and error codes that our MCP server uses."""

import base64
import re
from contextlib import suppress

# A session of these revisions opens with `initialize`. Newest first.
HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
# In this one, each request carries its own version, and repeats in headers what a proxy would route by.
ENVELOPE_VERSION = "2026-07-28"

VERSION_HEADER = "MCP-Protocol-Version"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"

HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

_ENCODED = re.compile(r"=\?base64\?(.*)\?=")


def from_header(value: str) -> str:
    if encoded := _ENCODED.fullmatch(value):
        with suppress(ValueError):
            return base64.b64decode(encoded[1], validate=True).decode()
    return value
