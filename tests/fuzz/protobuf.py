"""A file of tf.test.Benchmark is read, or refused as damaged."""
import sys

import atheris

with atheris.instrument_imports():
    import tare_benchmark


def try_input(data):
    try:
        tare_benchmark._read_entries(data)
    except ValueError as error:
        assert "damaged" in str(error)


atheris.Setup(sys.argv, try_input)
atheris.Fuzz()
