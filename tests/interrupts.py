"""Ctrl-C, as a test can press it."""

import _thread
import threading
import time

import pytest


def seconds_to_interrupt(call, after=0.3):
    """Starts `call`, presses Ctrl-C `after` seconds in, and gives the delay until it stops."""
    pressed = []

    def press():
        pressed.append(time.perf_counter())
        _thread.interrupt_main()

    timer = threading.Timer(after, press)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
    return time.perf_counter() - pressed[0]
