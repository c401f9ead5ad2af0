import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from running import run
from using import scan

from zrstream.index import Archive
from zrstream.service.web import report

HOSTILE = "<img src=x onerror=alert(1)><!--<script>{{js}}\"'&.opus"
LABEL = "</script><script>document.title='taken'</script>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}, offline=True), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    yield page
    page.close()
    assert faults == []


def test_audio_plays_by_keyboard_on_a_phone_and_hostile_text_stays_text(page, store, inbox, tmp_path):
    with Archive(store, inbox) as archive:
        topic = archive.topics()[0]
        (inbox / topic.clips[0].file).rename(inbox / HOSTILE)
        scan(archive)
        archive.add(inbox / HOSTILE)
        archive.label("topic", topic.id, LABEL)
        archive.label("term", topic.clips[0].term, LABEL)
    run("report", tmp_path / "made", "--store", store)
    page.goto(((tmp_path / "made").rename(tmp_path / "usb stick") / "index.html").as_uri())
    expect(page.locator(".topic h3").first).to_have_text(LABEL)
    expect(page.locator(".clip").first).to_contain_text(HOSTILE)
    assert page.locator("img").count() == 0 and page.title() == "Topics in inbox"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    for key in "Tab", "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    expect(page.locator(".clip").nth(1)).to_have_attribute("aria-pressed", "true", timeout=30_000)
    page.wait_for_function("() => player.currentTime > 0.1 && player.webkitAudioDecodedByteCount > 0")
    page.keyboard.press("Escape")
    assert page.evaluate("player.paused")

    page.locator(".elsewhere").first.press("Enter")
    assert page.locator("dialog .clip:enabled").count() == 5
    assert (
        page.evaluate(
            "new Set(document.querySelector('canvas').getContext('2d').getImageData(0, 0, 200, 200).data).size"
        )
        > 50
    )
    page.keyboard.press("Escape")
    page.locator(".link").first.click()
    expect(page.locator(".recording")).to_have_count(6)


def test_ten_thousand_recordings_are_shown_a_page_at_a_time(page, archive, tmp_path, monkeypatch):
    many = [[f"Bándé {n:05}.wav", 600, [[0, 300, 1], [300, 600, 2]]] for n in range(10_000)]
    monkeypatch.setattr(report, "_summary", lambda txn: {"title": "", "date": "", "empty": "", "recordings": many})
    page.goto(report.write_report(archive, tmp_path / "out").as_uri())
    expect(page.locator("#count")).to_have_text("10,000 recordings")
    expect(page.locator(".recording")).to_have_count(50)
    page.get_by_label("Name").fill("bande 0999")
    expect(page.locator(".recording")).to_have_count(10)
