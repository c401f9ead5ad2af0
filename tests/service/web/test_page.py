"""What the report and the live page have in common. Each test runs on both."""

import re

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from browsing import go, press, settle, sounding, tab_to
from playwright.sync_api import expect
from serving import ACCENTED, ARABIC, DEEP, HOSTILE, LABEL
from using import main_topics

from zrstream.index import Archive
from zrstream.service.web.page import page_html
from zrstream.service.web.report import write_report

LINES = """node => {
    const range = document.createRange(), tops = part => (range.selectNodeContents(part), new Set([...range.getClientRects()].map(box => box.top)).size);
    return [tops(node), Math.max(...[...node.childNodes].map(tops))];
}"""  # noqa: E501
SERIOUS_FINDINGS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(each => ["serious", "critical"].includes(each.impact)).map(each => [each.id, each.nodes[0].html])"""


@pytest.fixture(scope="module")
def reported(village, tmp_path_factory):
    with Archive(village) as archive:
        made = write_report(archive, tmp_path_factory.mktemp("report") / "made").parent
    return (made.rename(made.with_name("usb stick")) / "index.html").as_uri()


@pytest.fixture(scope="module")
def topics(village):
    with Archive(village) as archive:
        return main_topics(archive)


@pytest.fixture(params=["report", "live"])
def page(request, visit):
    live = request.param == "live"
    return visit(request.getfixturevalue("server").curator.link if live else request.getfixturevalue("reported"))


def test_the_keyboard_plays_a_summary_and_the_bar_tells_the_truth_and_covers_nothing(page):
    tab_to(page, ".topic:nth-child(2) .summary")
    page.evaluate("document.activeElement.scrollIntoView({ block: 'end' }); scrollBy(0, -15)")
    page.keyboard.press("Enter")
    sounding(page)
    clear = "() => document.activeElement.getBoundingClientRect().bottom <= dock.getBoundingClientRect().top"
    for _ in range(8):
        page.wait_for_function(clear)
        page.keyboard.press("Tab")
    page.wait_for_function("() => playing.queue.length < 9 && !player.paused && (player.pause(), true)")  # a media key
    expect(page.locator("#state")).to_have_text("Paused")
    press(page, "Resume")
    expect(page.locator("#state")).to_have_text("Playing")
    press(page, "Stop")
    expect(page.locator("#bar")).to_be_hidden()
    assert page.evaluate("player.paused && document.activeElement !== document.body")


def test_back_and_reload_keep_the_filters_and_never_leave_the_page(page):
    page.locator(".topic").first.get_by_role("link", name="recordings").click()
    expect(page.get_by_label("Topic", exact=True)).not_to_have_value("")
    count = page.locator(".recording").count()
    page.get_by_label("Topic", exact=True).select_option("")
    expect(page.locator(".recording")).to_have_count(27)
    page.go_back()
    expect(page.locator(".recording")).to_have_count(count)
    expect(page.get_by_label("Topic", exact=True)).not_to_have_value("")
    page.get_by_label("Name", exact=True).fill("tape")
    page.reload()
    expect(page.get_by_label("Name", exact=True)).to_have_value("tape")
    assert 0 < page.locator(".recording").count() < count < 27

    go(page, "")
    page.locator(".topic > :first-child a").first.click()
    page.get_by_role("link", name="Other places").nth(5).click()
    expect(page.locator(".count")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("link", name="Other places").nth(5)).to_be_in_viewport()


def test_every_file_is_found_by_its_name_in_any_script_and_its_row_opens(page):
    go(page, "recordings")
    names = {"twin": "A copy", "broken": "Could not be read", "HUSH": "No speech", "कील": "कील", "bande": ACCENTED}
    for typed, shown in (names | {"النجوم": ARABIC, "Bándé": ACCENTED, "river": "station_master"}).items():
        page.get_by_label("Name", exact=True).fill(typed)
        expect(page.locator(".recording")).to_contain_text([shown])
        expect(page.locator(".recording")).to_have_count(1)
    assert page.locator(".recording .file").evaluate(LINES)[1] == 1
    expect(page.locator("a.recording > .icon")).to_be_visible()
    page.locator(".recording").press("Enter")
    expect(page.locator("h1")).to_have_text(DEEP.rpartition("/")[2])


def test_topics_can_be_told_apart_and_their_words_are_counted_and_explained(page, topics):
    names = page.locator(".topic > :first-child").all_text_contents()
    assert len(set(names)) == 4 and f"Tales (topic {topics[DEEP]})" in names and LABEL in names
    for warning in "one voice", "one recording":
        assert re.fullmatch(
            f"Rests on {warning}: it may be .+", page.evaluate("x => caution({ rests_on: x }).textContent", warning)
        )
    go(page, "topic", id=topics[DEEP])
    assert {each.evaluate(LINES)[0] for each in page.locator(".source .file").all()} == {1}
    page.get_by_role("link", name="Other places").first.click()
    expect(page.locator(".count")).to_be_visible()
    *shown, total = map(int, re.findall(r"\d+", page.locator(".count").text_content()))
    assert page.locator(".place").count() == (shown or [total])[0] and total > 5
    assert (
        len(set(page.locator("canvas").evaluate("c => [...c.getContext('2d').getImageData(0, 0, 99, 99).data]"))) > 30
    )
    go(page, "recording", file="tape10.opus")
    expect(page.locator(".stretches li")).to_have_count(1)
    expect(page.locator(".timeline > span")).to_have_count(1)


def test_every_view_fits_a_phone_keeps_hostile_text_as_text_and_passes_axe(page, topics):
    term = page.evaluate("id => topics.get(id).clips[0].term", topics[HOSTILE])
    views = [("topic", {"id": topics[HOSTILE]}), ("word", {"id": term}), ("recording", {"file": HOSTILE})]
    views += [("recordings", {}), ("map", {}), ("", {})]
    views += [("search", {"text": "bread"}), ("archive", {})] * page.evaluate("live")
    page.evaluate(AXE_SCRIPT)
    for number, (view, parameters) in enumerate(views):
        page.emulate_media(color_scheme=("light", "dark")[number % 2])
        go(page, view, **parameters)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert view == "search" or re.search("onerror=alert|</script>", page.locator("main").text_content()), view
        assert page.locator("img, main script").count() == 0 and page.title().endswith(" · village")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
        assert page.evaluate(SERIOUS_FINDINGS) == [], view
    go(page, "topic", id=topics[ARABIC])
    assert page.locator("h1 bdi").evaluate("node => node.matches(':dir(rtl)')")


def test_ten_thousand_recordings_come_a_page_at_a_time_and_show_more_keeps_the_focus(visit, reported, tmp_path):
    data = visit(reported).evaluate("report")
    data["shelf"] = [data["shelf"][0] | {"file": f"Bándé {n:05}.wav"} for n in range(10_000)]
    (path := tmp_path / "index.html").write_bytes(page_html(data))
    page = visit(path.as_uri())
    go(page, "recordings")
    expect(page.locator(".count")).to_have_text("Showing 50 of 10,000 recordings")
    press(page, "Show 50 more")
    expect(page.locator(".recording").nth(50)).to_be_focused()
    page.reload()
    expect(page.locator(".recording")).to_have_count(100)
    page.get_by_label("Name", exact=True).fill("bande 0999")
    expect(page.locator(".recording")).to_have_count(10)


def test_show_more_keeps_the_focus_on_the_live_page(visit, server):
    page = visit(server.listener.link)
    go(page, "recordings", shown=10)
    expect(page.locator(".count")).to_have_text("Showing 10 of 24 recordings")
    press(page, "Show 14 more")
    settle(page)
    expect(page.locator(".recording").nth(10)).to_be_focused()


def test_topics_stand_under_their_collections_and_broad_topics(visit, reported):
    page = visit(reported)
    page.evaluate("""() => {
        const [a, b, c, d] = report.topics, group = (key, id, label, own) => (own.forEach(t => t[key] = id), { id, label, share: .5, topics: own.map(t => t.id) });
        report.collections = [group("collection", 1, "Mboshi", [a, b, c]), group("collection", 2, "", [d])];
        report.broad_topics = [group("broad", 1, "Work", [a, b]), group("broad", 2, "", [c])];
        return redraw();
    }""")  # noqa: E501
    groups = page.locator(".group")
    assert page.locator(".group > .row > :first-child").all_text_contents() == [
        "Mboshi",
        "Work",
        "Broad topic 2",
        "Collection 2",
    ]
    assert [each.locator(".topic").count() for each in groups.all()] == [3, 2, 1, 1]
    assert page.locator(".topic").count() == 4
    page.reload()
