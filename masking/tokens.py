"""Secrets known by their own shape, or by the syntax around them."""

import base64
from collections.abc import Iterator

from masking.names import is_placeholder
from masking.patterns import PatternSet, Range, compile_pattern, narrow

_START = r"(?:\b|_|\\[nrt]|%[0-9A-Fa-f]{2})"
_SAME_COMMAND = r"\b[^\n|;&]{0,120}?\s"
_ARGUMENT = r"""(?:'([^'\n]+)'|\\?"([^"\\\n]+)\\?"|([^\s'"\\-][^\s'"]*))"""
_B64 = r"[\w.~+/-]"
_BASIC = rf"{_START}(?i:basic) +([A-Za-z0-9+/]{{6,}}=*)"

_VENDORS = (
    r"sdr_[\w-]{43,}",  # Seconder
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",  # GitHub
    r"gl(?:pat|dt|rt|ptt|cbt|oas|ft|imt|agent|soat)-[\w-]{20,}(?:\.\w{2}\.\w{9})?",  # GitLab
    r"(?:xox[a-z]|xapp)-[0-9][A-Za-z0-9-]{9,}",  # Slack
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{30,}",  # Google
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}",  # Anthropic, OpenAI, OpenRouter
    r"sk-[A-Za-z0-9]{20,}",  # OpenAI's older keys
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/=]{20,}",  # Stripe
    r"glsa_\w{32,}|glc_[A-Za-z0-9+/=]{32,}",  # Grafana
    r"hv[sbr]\.[\w-]{24,}",  # Vault
    r"(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{40,}|dckr_pat_[\w-]{20,}",  # package and image registries
    r"do[opr]_v1_[0-9a-f]{64}",  # DigitalOcean
    r"SG\.[\w-]{22}\.[\w-]{43}",  # SendGrid
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    r"eyJ[\w-]{8,}\.[\w-]*(?:\.[\w-]+){1,3}",  # JSON web tokens, signed or encrypted
    r"eyJ[\w-]{8,}\.eyJ[\w-]*",  # the same, cut off or unsigned
)

# The secret is the group that took part in the match.
SHAPES = (
    *(rf"{_START}({vendor})" for vendor in _VENDORS),
    r"hooks\.slack\.com\\?/(?:services|workflows|triggers)\\?/((?:[\w-]|\\?/){10,})",
    r"discord(?:app)?\.com/api/webhooks/([\w/-]{20,})",
    r"webhook\.office\.com/webhookb2/([\w@/-]{20,})",
    r"api\.telegram\.org/bot(\d+:[\w-]{20,})",
    # A password in a URL may hold an unescaped "@", or, unless it reads as a port, an unescaped "/".
    r""":\\?/\\?/[^\s:/"'\[]*:([^\s/"]+)@""",
    r"""://[\w.-]*:(\d*[A-Za-z+][\w+=!*.-]*/[\w+=!*./-]*)@""",
    r"://([0-9a-f]{32,})@",
    r"\b[\w.-]+:([^\s:]+)@(?:tcp|unix)\(",  # Go's MySQL driver
    r"(?i)(?:[?&]|&amp;|\\u0026)(?:key|sig|code|(?:x-amz-|x-goog-)?signature)=([\w%+/=.~-]{20,})",
    r"(?i)(?:password|secret|token|api_?key)%3D((?:[\w.~+-]|%[013-9a-f][0-9a-f]|%2[^6\s])+)",
    r"(?i)\b(?:routing|service)_key\W{1,6}([a-z0-9]{32})\b",  # PagerDuty's; in AMQP it is a topic
    # After "Bearer" may come a word of prose, which is short and has no digit.
    rf"{_START}(?i:bearer)(?: +|%20)((?:{_B64}{{20,}}|{_B64}{{5,}}\d{_B64}*|{_B64}*\d{_B64}{{5,}})=*)",
    _BASIC,
    r"""\bDigest [^\n]{0,400}?response=\\?"?([0-9a-f]{32,})""",
    r"""\b[A-Z0-9_]+_(?:KEY|PAT)=\\?["']?([A-Za-z0-9+/]{20,}=*)""",
    r"(?i)<(?:\w+:)?\w*(?:password|secret|token|api_?key|accesskey)>([^<\n]+)</",
    r"(?i)\b(?:identified by|(?:with|encrypted|login) password) +'([^'\n]+)'",
    rf"""\bcurl{_SAME_COMMAND}(?:-u|--user|--proxy-user)[ =]?["']?[^\s:"']*:([^\s"']+)""",
    rf"\b(?:mysql|mysqldump|mysqladmin|mariadb){_SAME_COMMAND}-p{_ARGUMENT}",
    rf"\b(?:sshpass +-p *|docker login{_SAME_COMMAND}-p +|redis-cli{_SAME_COMMAND}(?:-a"
    rf"|--pass) +){_ARGUMENT}",
)
_SHAPES = PatternSet(*SHAPES)
_LOGIN = compile_pattern(r"[^\s:]*:.+")
_USER_AND_GROUP = compile_pattern(r"\d+:\d+")


def find(view: bytes) -> Iterator[Range]:
    for index, match in _SHAPES.finditer(view):
        start, end = max(match.span(group) for group in range(1, match.re.groups + 1))
        value = view[start:end]
        if _encodes_login(value) if SHAPES[index] == _BASIC else not is_placeholder(value):
            yield start, end


def _encodes_login(value: bytes) -> bool:
    """Whether it is base64 of `name:password`, which the word in "Basic authentication" is not."""
    digits = value.rstrip(b"=")
    decoded = base64.b64decode(digits[: len(digits) // 4 * 4]).decode(errors="surrogateescape")
    return ":" in decoded and decoded.isprintable()


def is_login(argument: str) -> bool:
    """Whether the argument of a `--user` option is `name:password`."""
    view = narrow(argument)
    if not _LOGIN.fullmatch(view) or _USER_AND_GROUP.fullmatch(view):
        return False
    return not is_placeholder(view.partition(b":")[2])
