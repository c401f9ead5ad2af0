"""The page, as tests use it."""

from urllib.parse import urlencode

from playwright.sync_api import expect

PATIENCE_MS = 60_000  # only keeps a broken run from hanging


def go(page, view, **parameters):
    page.evaluate(
        "to => new Promise(done => { addEventListener('hashchange', done, { once: true }); location.hash = to })",
        f"#/{view}?{urlencode(parameters)}",
    )
    settle(page)


def settle(page):
    page.wait_for_selector("main:not([aria-busy]) h1")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.press("Enter")


def tab_to(page, selector):
    """With the keyboard alone."""
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"the keyboard does not reach {selector}")


def sounding(page, seconds=0.1):
    page.wait_for_function("least => player.currentTime > least && player.webkitAudioDecodedByteCount > 0", arg=seconds)


def told(page, text):
    expect(page.locator("#notice")).to_contain_text(text)
