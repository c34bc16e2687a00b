"""Chromium, driven over a pipe by its DevTools protocol."""
import fcntl
import json
import os
import subprocess


class Browser:
    def __init__(self, program, profile):
        their_in, our_out = os.pipe()
        our_in, their_out = os.pipe()

        def place_pipes():
            for target, fd in enumerate([fcntl.fcntl(fd, fcntl.F_DUPFD, 10)
                                         for fd in (their_in, their_out)], 3):
                os.dup2(fd, target)

        self.process = subprocess.Popen(
            ["timeout", "600", program, "--headless", "--disable-gpu", "--disable-quic",
             "--no-first-run", "--disable-background-networking", "--disable-component-update",
             "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--disable-features=BackForwardCache", f"--user-data-dir={profile}",
             "--remote-debugging-pipe", *(["--no-sandbox"] * (os.geteuid() == 0))],
            preexec_fn=place_pipes, close_fds=False, stderr=subprocess.DEVNULL)
        os.close(their_in)
        os.close(their_out)
        self.pipes, self.unread, self.events, self.session = (our_in, our_out), b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Runtime.enable")

    def receive(self):
        while b"\0" not in self.unread:
            chunk = os.read(self.pipes[0], 1 << 16)
            assert chunk, "the browser has ended"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        assert message.get("method") != "Runtime.exceptionThrown", message
        self.events.append(message.get("method"))
        return message

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        os.write(self.pipes[1], json.dumps(request).encode() + b"\0")
        while "id" not in (message := self.receive()):
            pass
        assert "result" in message, message
        return message["result"]

    def load(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def open(self, url, width=1280, height=800):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.load("Page.navigate", url="data:text/html,")
        self.load("Page.navigate", url=url)

    def leave_and_come_back(self):
        history = self.call("Page.getNavigationHistory")
        self.load("Page.navigate", url="data:text/html,away")
        self.load("Page.navigateToHistoryEntry",
                  entryId=history["entries"][history["currentIndex"]]["id"])

    def value(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, expression="part.textContent"):
        """The expression's value for each `part` that the selector matches and that is shown."""
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          f".filter((part) => part.checkVisibility()).map((part) => {expression})")

    def click(self, selector):
        self.value(f"document.querySelector({json.dumps(selector)}).click()")

    def type(self, selector, text):
        """Replaces what the field holds."""
        self.value(f"document.querySelector({json.dumps(selector)}).select()")
        self.value(f"document.querySelector({json.dumps(selector)}).focus()")
        self.call("Input.insertText", text=text)

    def close(self):
        for fd in self.pipes:
            os.close(fd)
        self.process.wait()
