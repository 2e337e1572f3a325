"""One process of several that write at once: python -m tests.audit.writer NAME THREADS ENTRIES_EACH"""

import random
import sys
from concurrent.futures import ThreadPoolExecutor

import django

AWKWARD = [
    *"\0\r\n\t\\\"'%_ \x7f\x85\u2028\u202e\ufeff\uffff\ud800\udfff\U0010ffffßİ😀",
    "e\u0301",
    "\\u0000",
]


def any_text(chance):
    planes = chance.choices([0x80, 0x10000, 0x110000], k=chance.randrange(20))
    pieces = [chr(int(chance.random() * plane)) for plane in planes] + chance.choices(AWKWARD, k=len(planes))
    return "".join(sorted(pieces, key=lambda _: chance.random()))


def write(name, count):
    from audit.recording import audited, record

    chance = random.Random(name)
    for number in range(count):
        columns = {column: any_text(chance) for column in ("target", "service", "incident")}
        text = {any_text(chance): [any_text(chance), chance.random()]}
        with audited():
            record("test.written", actor=name, number=number, text=text, **columns)


if __name__ == "__main__":
    django.setup()
    name, threads, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    sys.stdout.write("ready\n")
    sys.stdout.flush()
    sys.stdin.readline()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(write, [f"{name}{thread}" for thread in range(threads)], [count] * threads))
