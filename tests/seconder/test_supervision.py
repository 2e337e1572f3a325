from types import SimpleNamespace

from seconder import supervision


def test_a_childs_output_does_not_make_the_supervisor_ask_for_readiness_more_often(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(supervision, "time", SimpleNamespace(monotonic=lambda: clock.now))
    looks = []

    def is_ready():
        looks.append(clock.now)
        return len(looks) == 3

    supervisor = supervision._Supervisor(options=None, announce=is_ready)
    for clock.now in [1.0, 1.01, 1.09, 1.11, 1.12, 1.25, 2.0]:
        supervisor.tick()
    assert looks == [1.0, 1.11, 1.25]
