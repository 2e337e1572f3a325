import random
from datetime import UTC, datetime, timedelta
from itertools import product

from audit.models import Entry
from audit.queries import EntryFilter


def test_a_time_filter_finds_every_row_in_whatever_order_the_times_are(db):
    chance = random.Random(1)
    days = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=n) for n in range(12)]
    keys = sorted({-1, 0, 2**62, *chance.sample(range(30_000), 25)})
    times = {key: days[1 + place // 3] for place, key in enumerate(keys)}
    times |= {key: chance.choice(days[1:-1]) for key in chance.sample(keys, 6)}
    assert list(EntryFilter({"since": days[0]}, Entry.objects.all()).qs) == []
    Entry.objects.bulk_create(Entry(seq=key, time=time) for key, time in times.items())
    for since, until in product(days, repeat=2):
        found = EntryFilter({"since": since, "until": until}, Entry.objects.order_by("seq")).qs
        assert [entry.seq for entry in found] == [key for key in keys if since <= times[key] <= until]
