"""Writes a Monsoon HVPM's trace to a CSV until it is ended. Needs its maker's library: pip install Monsoon."""

import os
import signal
import sys
import time
from typing import Any

from Monsoon import HVPM, Operations, sampleEngine

SAMPLES_AT_A_TIME = 500


def open_engine(has_usb: bool) -> Any:
    monitor = HVPM.Monsoon()
    monitor.setup_usb(int(os.environ["MONSOON"]) if "MONSOON" in os.environ else None)
    monitor.setPowerupTime(60)
    monitor.setPowerUpCurrentLimit(14)
    monitor.setRunTimeCurrentLimit(14)
    monitor.fillStatusPacket()
    monitor.setVout(float(os.environ.get("VOLTAGE", "4.0")))
    monitor.setUSBPassthroughMode(Operations.USB_Passthrough.On)  # or sampling would cut adb off
    engine = sampleEngine.SampleEngine(monitor)
    engine.ConsoleOutput(False)
    engine.disableCSVOutput()
    if has_usb:
        engine.enableChannel(sampleEngine.channels.USBCurrent)
        engine.enableChannel(sampleEngine.channels.USBVoltage)
    return engine


def main() -> None:
    has_usb, channels, ending = "WITH_USB" in os.environ, sampleEngine.channels, []
    signal.signal(signal.SIGTERM, lambda *_: ending.append(time.time()))
    engine = open_engine(has_usb)
    engine.periodicStartSampling()
    with open(sys.argv[1], "w", encoding="utf-8") as trace:
        print("time, current, voltage, usb_current, usb_voltage, total_power", file=trace, flush=True)
        while not ending:
            samples = engine.periodicCollectSamples(SAMPLES_AT_A_TIME)
            for i, moment in enumerate(samples[channels.timeStamp]):
                own = [samples[channels.MainCurrent][i], samples[channels.MainVoltage][i]]
                usb = [samples[channels.USBCurrent][i], samples[channels.USBVoltage][i]] if has_usb else [0, 0]
                print(moment, *own, *usb, own[0] * own[1] + usb[0] * usb[1], sep=", ", file=trace)
            trace.flush()
    engine.periodicStopSampling()


if __name__ == "__main__":
    main()
