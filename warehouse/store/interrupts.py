"""Lets Ctrl-C stop a query. DuckDB looks for signals only between tasks, and one task can take hours."""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from warehouse.store.catalog import Connection


@contextmanager
def interruptible(connection: Connection) -> Iterator[None]:
    """Watch for Ctrl-C on another thread, unless the calling program handles signals itself."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    receiver, sender = socket.socketpair()  # Windows reports signals to a socket, but not to a pipe
    sender.setblocking(False)

    def watch() -> None:
        while (numbers := receiver.recv(64)) and 0 not in numbers:
            if signal.SIGINT in numbers:
                connection.interrupt()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    previous = signal.set_wakeup_fd(sender.fileno())
    try:
        if previous != -1:  # an event loop needs it
            signal.set_wakeup_fd(previous)
        yield
    finally:
        signal.set_wakeup_fd(previous)
        sender.send(b"\0")  # closing is not enough, as a forked child may also hold the socket
        watcher.join()
        sender.close()
        receiver.close()
