"""The same page in Firefox, which is driven through WebDriver BiDi: Playwright needs a build of its own."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from running import until
from tornado.websocket import websocket_connect

from zrstream.index import Archive
from zrstream.service.web.report import write_report

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "focusmanager.testmode": True,
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "media.navigator.streams.fake": True,  # a microphone that hums
    "media.navigator.permission.disabled": True,
}
ENTER = "\ue007"


class Firefox:
    def __init__(self, runner, address):
        async def connect():
            return await websocket_connect(f"{address}/session")

        self._runner, self._socket = runner, runner.run(connect())
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        async def exchange():
            await self._socket.write_message(json.dumps({"id": 1, "method": method, "params": params}))
            return json.loads(await self._socket.read_message())

        answer = self._runner.run(exchange())
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, address):
        self.call("browsingContext.navigate", context=self.tab, url=address, wait="complete")

    def wait(self, condition):
        script = {"expression": f"!!({condition})", "target": {"context": self.tab}, "awaitPromise": False}
        until(lambda: self.call("script.evaluate", **script).get("result", {}).get("value"), 60)

    def type(self, selector, keys=ENTER):
        self.wait(f"!main.ariaBusy && (document.querySelector({json.dumps(selector)}).focus(), true)")
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("input.performActions", context=self.tab, actions=[{"type": "key", "id": "keys", "actions": strokes}])


@contextmanager
def started(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def firefox(tmp_path):
    """It plays nothing without a speaker. What reaches this one is kept in `heard.raw`."""
    (tmp_path / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in PREFERENCES.items()))
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:  # a socket's path must be short
        own = os.environ | {"HOME": home, "XDG_RUNTIME_DIR": home, "PULSE_SERVER": f"unix:{home}/speaker"}
        modules = "-L", "module-null-sink", "-L", f"module-native-protocol-unix socket={home}/speaker"
        stack.enter_context(started("pulseaudio", "-n", "--exit-idle-time=-1", *modules, env=own))
        until(lambda: os.path.exists(f"{home}/speaker"))
        stack.enter_context(started("parec", "--latency-msec=50", "--raw", tmp_path / "heard.raw", env=own))
        command = PROGRAM, "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"
        process = stack.enter_context(started(*command, stderr=subprocess.PIPE, text=True, env=own))
        address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
        yield Firefox(stack.enter_context(asyncio.Runner()), address)


@pytest.mark.skipif(not (PROGRAM and shutil.which("pulseaudio")), reason="Firefox or PulseAudio is not installed")
def test_firefox_plays_searches_and_corrects(server, village, firefox, tmp_path):
    with Archive(village) as archive:
        report = write_report(archive.public, tmp_path / "report").as_uri()
    for address in report, server.curator.link:
        firefox.open(address)
        firefox.type(".topic .summary")
        firefox.wait("playing.queue.length < 8 && player.currentTime > 0.1")

    firefox.type(".topic > :first-child a")
    firefox.type("[data-key^='name topic']")
    firefox.type(".panel input", "é" + ENTER)
    firefox.wait("document.querySelector('h1').textContent.includes('é')")
    firefox.type("#notice button")
    firefox.wait("notice.textContent === 'Undone.'")

    firefox.open(server.curator.address + "#/recording?file=tape01.opus&start=2&end=3")
    firefox.type(".deck .summary")
    firefox.wait("playing.sound.tape && (player.playbackRate = 8) && player.currentTime > 21")
    firefox.wait("document.querySelector('.wave path') && document.querySelector('.transcript [aria-current]')")
    firefox.type(".selection a")
    firefox.type(".hits .round", "w")
    firefox.wait("document.querySelector('.example.wrong')")
    firefox.type("[data-key=say]")
    firefox.wait("location.hash.includes('said') && /no speech|surest first|Nothing like/.test(main.textContent)")
    assert np.fromfile(tmp_path / "heard.raw", "<i2").max() > 3000
