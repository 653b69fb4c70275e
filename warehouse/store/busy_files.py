"""Waits for a file that another program holds for a moment.

Windows refuses to replace a file while a reader or a virus scanner has it open, and to open one that is being
replaced. It reports both as a missing permission.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")
PAUSES = [0.001 * 2**n for n in range(12)] if os.name == "nt" else []  # seconds, about 4 in all


def when_free(action: Callable[[], T]) -> T:
    for pause in PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()
