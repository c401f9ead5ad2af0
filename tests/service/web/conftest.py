import shutil

import browsing
import pytest
from making import speech, wav
from playwright.sync_api import expect, sync_playwright
from serving import furnish, serving

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PHONE = {"width": 360, "height": 640}

expect.set_options(timeout=browsing.PATIENCE_MS)


@pytest.fixture(scope="session")
def village(indexed, tmp_path_factory):
    """Tests that change it put it back."""
    return furnish(indexed, tmp_path_factory.mktemp("village"))


@pytest.fixture(scope="session")
def server(village):
    with serving(village, "--name", "archive.test") as running:
        yield running


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """Its microphone says "sourdough bread"."""
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    (said := tmp_path_factory.mktemp("microphone") / "said.wav").write_bytes(wav(speech(3)[32_000:54_000]))
    microphone = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={said}%noloop"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, *microphone])


@pytest.fixture
def visit(browser):
    """Opens an address on a phone. The page may raise no error, and ask nothing of any other place."""
    pages, faults = [], []

    def open_page(address):
        page = browser.new_page(viewport=PHONE, offline=address.startswith("file:"), permissions=["microphone"])
        own = (address.partition("?")[0].removesuffix("index.html"), "blob:")
        page.set_default_timeout(browsing.PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.goto(address)
        page.wait_for_selector("h1")
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
