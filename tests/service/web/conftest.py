import shutil

import browsing
import pytest
from making import speech, wav
from playwright.sync_api import expect, sync_playwright
from serving import furnish, serving

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Chromium's own pages and spare processes are costly. This list replaces Playwright's, so it starts alike.
UNUSED = """MediaRouter DialMediaRouteProvider GlobalMediaControls HttpsUpgrades OptimizationHints Translate
    PaintHolding InitialWebUI PreloadTopChromeWebUI RenderDocument SpareRendererForSitePerProcess WebUIOmniboxAimPopup
    WebUIOmniboxPopup WebUIReloadButton"""
LEAN = ["--disable-gpu", "--disable-software-rasterizer", f"--disable-features={','.join(UNUSED.split())}"]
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
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, *LEAN, *microphone])


@pytest.fixture(scope="package")
def tabs():
    """By link; all reports share one. A new tab costs more than most tests."""
    return {}


@pytest.fixture
def visit(browser, tabs):
    """Opens an address on a phone. The page may raise no error, and ask nothing of any other place."""
    used = set()

    def open_page(address):
        if (key := "report" if address.startswith("file:") else address) not in tabs:
            tabs[key] = browsing.Tab(
                browser.new_page(viewport=PHONE, offline=key == "report", permissions=["microphone"])
            )
        used.add(tabs[key])
        return tabs[key].open(address)

    yield open_page
    assert [fault for tab in used for fault in tab.rest()] == []
