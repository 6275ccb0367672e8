"""A file of tf.test.Benchmark is read, or refused as damaged. The reader is Python, which libFuzzer cannot guide, so
this mutates blindly. Usage: protobuf.py SECONDS"""
import random
import sys
import time

import tare_benchmark


def field(number, *parts):
    return bytes([number << 3 | 2, sum(map(len, parts))]) + b"".join(parts)


DOUBLE = b"\x09" + bytes(8)
EXTRA = field(6, field(1, b"key"), field(2, field(2, b"word")))
METRIC = field(7, field(1, b"top_1"), b"\x11" + bytes(8), field(3, DOUBLE), field(4))
SOUND = field(1, field(1, b"A.m"), b"\x10\x85\x01", b"\x21" + bytes(8), EXTRA, METRIC)
assert tare_benchmark._read_entries(SOUND)[0]["iters"] == 133

count, end = 0, time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    data = bytearray(SOUND)
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(data))
        data[at : at + random.choice((0, 1, 1, 1, 2))] = random.randbytes(random.choice((0, 1, 1, 1, 2)))
    try:
        tare_benchmark._read_entries(bytes(data))
    except ValueError as error:
        assert "damaged" in str(error), data
    count += 1
print("stat::number_of_executed_units:", count, file=sys.stderr)
