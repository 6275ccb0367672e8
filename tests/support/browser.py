"""Drives a headless browser. Usage: browser.py chromium|firefox PAGE STEPS

STEPS is a JSON list. A string is JavaScript, whose value is collected once the page has been drawn. A list is an action
and its argument: "press" and a key; "hover", "tap" or "drag" and a selector; "width" and a number; "screenshot" and a
file; "reload"; or, for Chromium, a DevTools method and its parameters. Prints the values as a JSON list. Under
Chromium it fails if the page raises or logs an error, or asks for anything but itself.
"""
import base64
import json
import os
import pathlib
import socket
import subprocess
import sys
import tempfile
import time

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
--disable-component-update --hide-scrollbars --remote-debugging-pipe --window-size=1280,900""".split()

DRAWN = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))))"


def box_of(browser, selector):
    return browser.evaluate(f"""((node) => (node.scrollIntoView({{block: 'center'}}),
        node.getBoundingClientRect().toJSON()))(document.querySelector({json.dumps(selector)}))""")


def places_in(browser, selector):
    """The left edge of an element, and the ends of its middle third."""
    box = box_of(browser, selector)
    return [{"x": round(box["x"] + box["width"] * share), "y": round(box["y"] + box["height"] / 2)}
            for share in (0, 1 / 3, 2 / 3)]


class Chromium:
    def __init__(self, profile):
        flags = FLAGS + ["--user-data-dir=" + profile] + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread, self.events, self.session, self.loads = b"", [], {}, 0
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(domain + ".enable")

    def receive(self):
        while b"\0" not in self.unread:
            self.unread += self.process.stdout.read1() or sys.exit("Chromium has ended")
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.process.stdin.write(json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode())
        self.process.stdin.write(b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self.receive()):
            pass
        assert "result" in answer and "exceptionDetails" not in answer["result"], (params, answer)
        return answer["result"]

    def evaluate(self, code):
        answer = self.call("Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True)
        return answer["result"].get("value")

    def load(self, method, **params):
        self.loads += 1
        self.call(method, **params)
        while sum(event.get("method") == "Page.loadEventFired" for event in self.events) < self.loads:
            self.receive()

    def open(self, url):
        self.evaluate("document.readyState")
        self.events.clear()
        self.load("Page.navigate", url=url)

    def act(self, action, argument=None):
        mouse = "Input.dispatchMouseEvent"
        if action == "press":
            text = {"Enter": "\r"}.get(argument, argument if len(argument) == 1 else "")
            self.call("Input.dispatchKeyEvent", type="keyDown", key=argument, text=text)
        elif action == "hover":
            self.call(mouse, type="mouseMoved", **places_in(self, argument)[0])
        elif action == "tap":
            self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=places_in(self, argument)[:1])
            self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        elif action == "drag":
            _, start, end = places_in(self, argument)
            for kind, place in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
                self.call(mouse, type=kind, button="left", **place)
        elif action == "width":
            screen = {"width": argument, "height": 800, "deviceScaleFactor": 1, "mobile": False}
            self.call("Emulation.setDeviceMetricsOverride", **screen)
        elif action == "reload":
            self.load("Page.reload")
        elif action == "screenshot":
            pathlib.Path(argument).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
        else:
            self.call(action, **argument)

    def close(self):
        self.process.stdin.close()
        self.process.wait()

    def check(self):
        methods = [event.get("method") for event in self.events]
        assert methods.count("Network.requestWillBeSent") == self.loads, "the page asks for more than itself"
        for method, event in zip(methods, self.events):
            assert method not in ("Runtime.exceptionThrown", "Log.entryAdded"), event


class Firefox:
    """Speaks Marionette, in which each message is its length, a colon and JSON."""

    def __init__(self, profile):
        pathlib.Path(profile, "user.js").write_text('user_pref("marionette.port", 0);\n')
        words = ["firefox-esr", "--headless", "--offline", "--marionette", "--profile", profile]
        self.process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        port = pathlib.Path(profile, "MarionetteActivePort")
        while not (port.exists() and port.read_text().strip()):
            assert self.process.poll() is None, "Firefox has ended"
            time.sleep(0.1)
        self.stream = socket.create_connection(("127.0.0.1", int(port.read_text()))).makefile("rwb")
        self.receive()
        self.call("NewSession")

    def receive(self):
        length = b""
        while not length.endswith(b":"):
            length += self.stream.read(1) or sys.exit("Firefox has ended")
        return json.loads(self.stream.read(int(length[:-1])))

    def call(self, command, **params):
        message = json.dumps([0, 1, "WebDriver:" + command, params]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, problem, answer = self.receive()
        assert not problem, (params, problem)
        return answer.get("value")

    def evaluate(self, code):
        return self.call("ExecuteScript", script=f"return ({code})", args=[])

    def open(self, url):
        self.call("Navigate", url=url)

    def act(self, action, argument=None):
        if action == "reload":
            self.call("Refresh")
        elif action == "press":
            keys = [{"type": kind, "value": argument} for kind in ("keyDown", "keyUp")]
            self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": keys}])
        else:
            assert action == "drag", action
            _, start, end = ({"type": "pointerMove", **place} for place in places_in(self, argument))
            moves = [start, {"type": "pointerDown", "button": 0}, end, {"type": "pointerUp", "button": 0}]
            self.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": moves}])

    def close(self):
        self.process.terminate()
        self.process.wait()

    def check(self):
        pass


def main():
    url, values = pathlib.Path(sys.argv[2]).resolve().as_uri(), []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = {"chromium": Chromium, "firefox": Firefox}[sys.argv[1]](profile)
        try:
            browser.open(url)
            for step in json.loads(sys.argv[3]):
                browser.evaluate(DRAWN)
                if isinstance(step, str):
                    values.append(browser.evaluate(step))
                else:
                    browser.act(*step)
        finally:
            browser.close()
    browser.check()
    print(json.dumps(values))


main()
