import signal
import sys
import time

import pytest

from stylejobs.cluster.interrupts import interruptible


class Dying:
    def __init__(self, last_act):
        self.last_act = last_act

    def __del__(self):
        self.last_act()


@pytest.mark.parametrize("deliver", [Dying, lambda send: send()], ids=["in a finalizer", "plainly"])
def test_a_signal_interrupts_wherever_it_lands(deliver):
    before = signal.getsignal(signal.SIGTERM)
    with pytest.raises(KeyboardInterrupt), interruptible():
        deliver(lambda: signal.raise_signal(signal.SIGTERM))
        time.sleep(30)
    assert signal.getsignal(signal.SIGTERM) == before


def test_other_errors_in_finalizers_are_still_reported(monkeypatch):
    lost = []
    monkeypatch.setattr(sys, "unraisablehook", lost.append)
    with interruptible():
        Dying(lambda: 1 / 0)
    assert [item.exc_type for item in lost] == [ZeroDivisionError]
