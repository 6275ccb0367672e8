"""Sends one request from each client at once, and prints how long each waited. Usage: load.py PORT CLIENTS"""
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

port, clients = int(sys.argv[1]), int(sys.argv[2])


def timed_request(_client: int) -> float:
    start = time.monotonic()
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"work\n")
        if not connection.recv(100):
            raise ConnectionError("the server gave no answer")
    return time.monotonic() - start


for seconds in ThreadPoolExecutor(clients).map(timed_request, range(clients)):
    print(f"answered in {seconds * 1000:.1f} ms")
