"""Making sure that Ctrl-C and SIGTERM end a run."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_AGAIN_S = 0.1


@contextmanager
def interruptible() -> Iterator[None]:
    """Either signal raises `KeyboardInterrupt` in this block.

    `ray job stop` and Kubernetes send SIGTERM, on which Ray would abort. And Python drops an
    exception that lands in a finalizer, which Ray runs at every call, so that one is raised again.
    """
    report = sys.unraisablehook

    def again(lost: "sys.UnraisableHookArgs") -> None:
        if issubclass(lost.exc_type, KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, _AGAIN_S)
        else:
            report(lost)

    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGALRM):
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        stack.callback(signal.setitimer, signal.ITIMER_REAL, 0)
        stack.callback(setattr, sys, "unraisablehook", report)
        sys.unraisablehook = again
        yield
