"""Stands before the server on $PORT and stops it in the middle of an upload. Usage: cut.py MARK COUNT SIGNAL COMMAND...

COMMAND finds the relay's port in $CUT. The COUNTth request that holds MARK is carried out, but its answer never comes.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

mark, count, stop = sys.argv[1].encode(), int(sys.argv[2]), signal.Signals[sys.argv[3]]
listener = socket.create_server(("127.0.0.1", 0))


def relay(client):
    global count
    with client, socket.create_connection(("127.0.0.1", int(os.environ["PORT"]))) as server:
        is_doomed = False
        while True:
            ready = select.select([client, server], [], [])[0][0]
            data = ready.recv(1 << 20)
            if ready is client and mark in data:
                count -= 1
                is_doomed = is_doomed or count == 0
            is_done = data.startswith(b"HTTP/1.1 2") or b"COMMIT\0" in data
            if ready is server and is_doomed and is_done:
                return os.kill(int(Path("server.pid").read_text()), stop)
            if not data:
                return
            (server if ready is client else client).sendall(data)


def accept():
    while True:
        threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()


threading.excepthook = lambda _: None  # the server is gone
threading.Thread(target=accept, daemon=True).start()
sys.exit(subprocess.call(sys.argv[4:], env={**os.environ, "CUT": str(listener.getsockname()[1])}))
