import pytest

from masking import find_personal, mask_personal


@pytest.mark.parametrize(
    ("kind", "frame", "value"),
    [
        ("email", "to <{}>.", "o'neil+ops@mail.example.co.uk"),
        ("email", "\ud800 请联系{}。", "josé@example.com"),
        ("email", r"to:\n{}", "bob@example.com"),
        ("email", "/a?to={}&b", "bob%40example.com"),
        ("phone", "ring {}.", "+44 20 7946 0958"),
        ("phone", "{} 2026-03-01", "+14155552671"),
        ("phone", "{} 123456789", "+1 (415) 555-2671"),
        ("phone", "on {}, please", "(415) 555-2671"),
        ("phone", "on {}", "415-555-2671"),
        ("phone", "on {}", "４１５\u2011５５５\u2011２６７１"),
        ("phone", "on {}", "020 7946 0958"),
        ("phone", '"phone_number": "{}"', "4155552671"),
        ("card", "paid with {}.", "4111111111111111"),
        ("card", "in 2026 {} 123", "4111 1111 1111 1111"),
        ("card", "{}", "5555-5555-5555-4444"),
        ("card", "{}", "3782 822463 10005"),
        ("card", "card={}", "4222222222222"),
        ("ip", "from {}.", "203.0.113.7"),
        ("ip", "db/{}:5432", "10.0.0.1"),
        ("ip", "Worker/{} left", "10.0.0.1"),
        ("ip", "IP {}.5432 >", "10.0.0.1"),
        ("ip", "[{}]:443", "2001:db8::1"),
        ("ip", "source:{}%eth0", "fe80::1"),
        ("ip", "host:{}: refused", "2001:db8::1"),
        ("ip", "{}:closed", "2001:db8::1"),
        ("ip", "peer {}", "::ffff:10.0.0.1"),
        ("ip", "/{}:2181", "0:0:0:0:0:0:0:1"),
    ],
    ids=ascii,
)
def test_personal_values_are_found(kind, frame, value):
    text = frame.format(value)
    assert [(span.kind, text[span.start : span.end]) for span in find_personal(text)] == [(kind, value)]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01 10:00:00.123 +0100 2026, 01/Mar/2026:10:00:00 +1000 2026",
        "v1.2.3.4 version 10.2.0.1 Chrome/120.0.0.0 6.1.7601.23505 lib-1.2.3.4 pkg==1.2.3.4",
        "amd64~~6.1.1.0 oid 1.3.6.1.4.1 999.1.1.1",
        "4bf92f3577b34da6a3ce929d0e0e4736 span_id=4111111111111111 blk_4111111111111111",
        "0.4111111111111111 4111111111111112 4111 1111 1111 1112",
        "port 5432 pid 31337 took 1234.567ms, +12345678901 bytes, +1234.567890",
        "user@1000.service image@sha256:ab12 logo@2x.png git@example.com:a/b.git ssh://app@db.example.com",
        "00:1a:2b:3c:4d:5e 20:00:00:25:b5:00:00:0f std::vector Face::add items[::2]",
        "12 020 7946 0958 77 phone: 12",
    ],
)
def test_operational_text_holds_nothing_personal(text):
    assert find_personal(text) == []


@pytest.mark.parametrize("digits", [10, 13, 16, 19])
def test_no_epoch_time_is_a_card_or_phone(digits):
    first = 1_772_359_200 * 10 ** (digits - 10)
    assert find_personal(" ".join(str(first + step) for step in range(20))) == []


def test_a_rationale_keeps_its_ip_addresses():
    text = "bob@example.com (+14155552671) paid with 4111111111111111 from 10.0.0.1"
    assert mask_personal(text) == "[email] ([phone]) paid with [card] from 10.0.0.1"
