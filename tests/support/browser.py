"""Drives headless Chromium over its debugging pipe. Usage: browser.py PAGE STEPS

STEPS is a JSON list. A string is JavaScript, whose value is collected; a list is a DevTools method and its parameters,
or "press" and a key, "hover" and a selector, or "screenshot" and a file. Prints the values as a JSON list. Fails if the
page raises or logs an error, or asks for anything but itself.
"""
import base64
import json
import os
import pathlib
import subprocess
import sys
import tempfile

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
--disable-component-update --hide-scrollbars --remote-debugging-pipe --window-size=1280,900""".split()


class Browser:
    def __init__(self, profile):
        flags = FLAGS + ["--user-data-dir=" + profile] + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread, self.events, self.session = b"", [], {}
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
        return self.call("Runtime.evaluate", expression=code, returnByValue=True)["result"].get("value")

    def open(self, url):
        self.call("Page.navigate", url=url)
        while not self.evaluate("location.protocol == 'file:' && document.readyState == 'complete'"):
            self.receive()

    def act(self, action, argument):
        if action == "press":
            text = {"Enter": "\r"}.get(argument, argument if len(argument) == 1 else "")
            self.call("Input.dispatchKeyEvent", type="keyDown", key=argument, text=text)
        elif action == "hover":
            box = self.evaluate(f"""{{ const node = document.querySelector({json.dumps(argument)});
                node.scrollIntoView({{block: 'center'}}); node.getBoundingClientRect().toJSON() }}""")
            self.call("Input.dispatchMouseEvent", type="mouseMoved", x=box["x"], y=box["y"] + box["height"] / 2)
        elif action == "screenshot":
            pathlib.Path(argument).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
        else:
            self.call(action, **argument)

    def close(self):
        self.process.stdin.close()
        self.process.wait()


def main():
    url, values = pathlib.Path(sys.argv[1]).resolve().as_uri(), []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        try:
            browser.open(url)
            for step in json.loads(sys.argv[2]):
                if isinstance(step, str):
                    values.append(browser.evaluate(step))
                else:
                    browser.act(*step)
        finally:
            browser.close()
    methods = [event.get("method") for event in browser.events]
    assert methods.count("Network.requestWillBeSent") == 1, "the page asks for more than itself"
    for method, event in zip(methods, browser.events):
        assert method not in ("Runtime.exceptionThrown", "Log.entryAdded"), event
    print(json.dumps(values))


main()
