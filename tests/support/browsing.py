"""The page, as tests use it."""

from urllib.parse import urlencode

from playwright.sync_api import expect

PATIENCE_MS = 60_000  # only keeps a broken run from hanging


class Tab:
    """A page that several tests use in turn, and what it has done that it may not."""

    def __init__(self, page):
        self.page, self._address, self._faults = page, None, []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", self._faults.append)
        page.on("dialog", self._faults.append)
        page.on("request", lambda request: self._is_own(request.url) or self._faults.append(request.url))
        page.on("console", lambda said: "Content Security Policy" in said.text and self._faults.append(said.text))

    def _is_own(self, url):
        return url.startswith((self._address.partition("?")[0].removesuffix("index.html"), "blob:"))

    def open(self, address):
        """At its first view."""
        if address == self._address:
            go(self.page, "")
        else:
            self._address = address
            self.page.goto(address)
            settle(self.page)
        return self.page

    def rest(self):
        """Leaves it silent, on a view that costs nothing. Returns its faults."""
        self.page.evaluate("stop()")
        go(self.page, "nowhere")
        faults, self._faults[:] = list(self._faults), []
        return faults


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
    page.wait_for_function(
        "least => player.currentTime > least && player.webkitAudioDecodedByteCount > 0", arg=seconds, polling=100
    )


def told(page, text):
    expect(page.locator("#notice")).to_contain_text(text)
