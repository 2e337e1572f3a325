"""Which names announce a secret, and which values under them are none."""

from masking.patterns import PatternSet, narrow

MASK = "[secret]"

MAX_NAME = 80
"""How much of the end of a name is read."""

PASSWORD = (
    r"pass(?:word|wd|wrd|w|phrase|code)s?(?:[_-]?(?:\d|hash|confirm|confirmation))?|pwd|pswd|pword"
    r"|(?:\b|_|db|root|bind|admin|user)(?:pw|psw|psk)|(?-i:[a-z]P[Ww])"
)
_KEY = (
    r"(?:api|access|secret|private|signing|encryption|master|account|app|application|auth|client|license"
    r"|subscription|integration|session|hmac|ssh|tls)[_.-]?keys?(?:[_-]?(?:base|data))?|api key"
)
SECRET_NAME = (
    rf"(?i:{PASSWORD}|{_KEY}|secret(?:[_-]?(?:value|string))?|token|credentials?|creds|authorization|cookies?"
    r"|(?:access|refresh|api|auth)[_-]?tokens|(?:[a-z][_.-]|require|db|store|key|pg|root|admin|user|smtp)pass|(?:\b|_|master)auth"
    r"|\bjwt|\bsessionid|[jp]\w{0,2}sess(?:ion)?id|dockerconfigjson)"
)
"""How the name of a secret ends. `token_type`, `secretName` and `max_tokens` end otherwise."""

_SECRET = PatternSet(rf"^[\w .:/\[\]-]*{SECRET_NAME}\]?$", r"(?i)^(?:pass|secrets)$")
_ORDINARY = PatternSet(
    r"(?i)(?:page|next|continuation|cursor|sync|cancell?ation|idempotency|fencing|first|last|unexpected)"
    r"[ _.-]?token\]?$",
    r"(?i)(?:\b|_)(?:per|max|min|num|eos|bos|pad|stop)[_.-]?token$",
    r"(?i)(?:\b|_)(?:proxy|fastcgi|uwsgi|grpc|first|second)_pass$",
    r"(?i)(?:\b|_)(?:no|ask)-password$|\bnopasswd$|/etc/passwd$|allow-credentials$|pullsecret$",
    r"\[secret\]?$",
)
_WORKING_DIRECTORY = ("PWD", "OLDPWD", "pwd")

REFERENCE = (
    r"\$\{[A-Za-z_][\w.]{0,80}\}|\$[A-Z_][A-Z0-9_]{0,80}|\$\([A-Za-z_][^()\n]{0,200}\)|%[A-Z_]{1,80}%"
    r"|\$?\{\{[^{}\n]{1,200}\}\}|<[A-Za-z][A-Za-z _-]{0,80}>|%s|%\(\w{1,80}\)s|\[secret\]"
)
"""What stands where a secret would, in configuration, documentation and masked text."""

_PLACEHOLDER = PatternSet(
    rf"^(?:(?i:bearer|basic|token) )?(?:{REFERENCE})$",
    r"^(?:\**|[xX]{3,}|\.\.\.|-|\?|\{\}|\[\])$",
    r"(?i)^[\[(]?(?:true|false|yes|no|on|off|null|nil|none|undefined|empty|unset|redacted|filtered|hidden"
    r"|masked|enabled|disabled|required|missing|invalid|incorrect|expired|revoked|denied|failed|ok"
    r"|up|down|(?:un)?healthy|degraded|operational|restarting|failing|flaky|absent|present|stale|broken|slow|unknown|(?:un)?available|unreachable"
    r"|timeout|error|valid|wrong|rejected|accepted|rotated|(?:un)?changed|updated|reset)[\])]?[.!]?$",
)


def is_secret_name(name: object, value: object = None) -> bool:
    """Whether `name` announces a secret. The value settles the names that have two meanings."""
    if not isinstance(name, str):
        return False
    view = narrow(name[-MAX_NAME:])
    if not _SECRET.present(view) or _ORDINARY.present(view):
        return False
    if name in _WORKING_DIRECTORY:
        return not (isinstance(value, str) and value.startswith("/"))
    return isinstance(value, str) or name.lower() != "pass"


def is_placeholder(value: bytes) -> bool:
    return bool(_PLACEHOLDER.present(value))
