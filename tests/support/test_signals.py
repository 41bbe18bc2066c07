import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def outcome(script):
    imports = "from signal import *; from bagwise.support.signals import exiting_on_signals"
    command = [sys.executable, "-c", f"{imports}\n{script}"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    return run.returncode, run.stdout + run.stderr


def test_a_repeated_signal_lets_the_clean_up_finish():
    script = """
with exiting_on_signals():
    try:
        raise_signal(SIGTERM)
    finally:
        raise_signal(SIGTERM)
        print("clean")
"""
    assert outcome(script) == (143, "clean\n")


def test_nohup_is_obeyed_and_handlers_are_given_back():
    script = """
signal(SIGHUP, SIG_IGN)
with exiting_on_signals():
    raise_signal(SIGHUP)
raise_signal(SIGTERM)
"""
    assert outcome(script) == (-15, "")


def test_another_thread_may_run_a_command():
    script = """
from threading import Thread
Thread(target=exiting_on_signals()(print), args=["ran"]).start()
"""
    assert outcome(script) == (0, "ran\n")
