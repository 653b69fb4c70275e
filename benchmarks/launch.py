"""Run one command and report its wall time, processor time and peak memory.

Linux starts a child's peak RSS at its parent's, so commands are launched by this file, run as a
script in a bare interpreter. That leaves a floor of about 10 MB, whatever the harness holds.
"""

import os
import sys
import time


def launch(command):
    """Run `command` with its output in the files stdout and stderr; print its status and its costs."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    files = [(os.POSIX_SPAWN_OPEN, fd, name, flags, 0o644) for fd, name in [(1, "stdout"), (2, "stderr")]]
    start = time.perf_counter()
    pid = os.posix_spawnp(command[0], command, os.environ, file_actions=files)
    _, status, usage = os.wait4(pid, 0)
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    print(os.waitstatus_to_exitcode(status), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)


if __name__ == "__main__":
    launch(sys.argv[1:])
