"""A server with a fixed number of workers, each of which needs 40 ms for a request. Usage: server.py PORT WORKERS"""
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor


def answer(connection: socket.socket) -> None:
    with connection:
        if connection.recv(100):
            time.sleep(0.04)
            connection.sendall(b"done\n")


listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
workers = ThreadPoolExecutor(int(sys.argv[2]))
while True:
    workers.submit(answer, listener.accept()[0])
