import re

import pytest

from integrations.logs.excerpt import MAX_TEXT_CHARS, excerpt
from tests.integrations.logs.samples import texts

MARK = re.compile(r" ?\[… ([\d,]+) characters cut …\] ?")


def test_a_long_trace_keeps_its_start_its_end_and_the_match(write):
    frames = [f'  File "f{n}.py", line 1' for n in range(2000)]
    (text,) = texts(write(["Traceback (most recent call last):", *frames, "KeyError: 1"]), query="F1000.py")
    assert text.startswith("Traceback")
    assert text.endswith("KeyError: 1")
    assert frames[1000] in text
    assert len(text) <= MAX_TEXT_CHARS


def test_the_marks_count_what_is_missing():
    text = "word " * 5000 + "needle" + " word" * 5000
    parts = MARK.split(excerpt(text, "needle"))
    assert sum(int(part.replace(",", "")) for part in parts[1::2]) + sum(map(len, parts[::2])) == len(text)


@pytest.mark.parametrize("shift", range(0, 60, 7))
def test_a_secret_is_whole_and_named_or_else_gone(shift):
    secret = "Authorization: Bearer s3cr3tT0KENvalue, "
    filler = "x" * shift + " " + (secret + "and so on " * 12) * 100
    cut = excerpt(f"{filler}needle {filler}", "needle")
    assert "needle" in cut
    assert cut.count("s3c") == cut.count("alue") == cut.count("Bearer s3cr3tT0KENvalue")


def test_a_match_inside_a_secret_does_not_strip_its_name():
    secret = "password=" + "a" * 300 + "hunter2"
    assert secret in excerpt("word " * 5000 + secret + " word" * 5000, "hunter2")


def test_no_match_is_shown_among_nothing_but_secrets():
    assert "needle" not in excerpt("token: abc " * 3000 + "token: needle", "needle")


def test_a_private_key_is_not_resumed_without_its_first_line():
    text = (
        "word\n" * 2000
        + "-----BEGIN PRIVATE KEY-----\n"
        + "MIIEvQIBADAN\n" * 500
        + "-----END PRIVATE KEY-----"
    )
    assert "MIIE" not in excerpt(text)


def test_one_endless_token_is_cut_where_it_must_be():
    assert excerpt("x" * 10_000) == "x" * 4000 + " [… 6,000 characters cut …]"
