"""What only the live page does, in Chromium, on the real server."""

import io
import re
import zipfile

from browsing import go, press, settle, sounding, tab_to, told
from playwright.sync_api import expect
from running import run
from serving import SECRET

from zrstream.service.web.invitations import Invitations


def test_a_recording_plays_from_any_point_and_its_sentences_follow(visit, server):
    page = visit(server.listener.link)
    go(page, "recording", file="tape03.opus")
    expect(page.locator(".wave path").first).to_be_visible()
    expect(page.locator(".transcript li").first).to_contain_text("evening class")
    assert "zzpart" not in page.content() and page.get_by_role("button", name="Withdraw").count() == 0
    tab_to(page, ".strip")
    for key in "ArrowRight", "ArrowRight", "Space":
        page.keyboard.press(key)
    page.evaluate("player.playbackRate = 8")
    sounding(page, 9)  # past the first piece that the server sends
    page.keyboard.press("Space")
    at, sentence = page.evaluate("[position(), document.querySelector('.transcript [aria-current]').sentence]")
    assert 8 < sentence["start"] <= at + 0.05 and at > 19 and "start=10" in page.url
    page.locator(".related .play").first.click()
    sounding(page)


def test_a_selection_is_searched_for_and_one_key_marks_a_hit(visit, server):
    page = visit(server.listener.link)
    go(page, "recording", file="tape03.opus")
    box = page.locator(".wave").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.2, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + 20)
    page.mouse.up()
    expect(page.get_by_label("From", exact=True)).to_have_value(re.compile(r"0:0(1\.9|2\.0)"))
    page.get_by_role("link", name="Search for this").click()
    first = page.locator(".hits .source").first.get_attribute("href")
    tab_to(page, ".hits .round")
    page.keyboard.press("s")
    sounding(page)
    page.keyboard.press("w")
    expect(page.locator(".example.wrong")).to_have_count(1)
    expect(page.locator(".hits .round").first).to_be_focused()
    assert first not in [each.get_attribute("href") for each in page.locator(".hits .source").all()]
    page.keyboard.press("r")
    expect(page.locator(".example")).to_have_count(3)
    page.reload()
    expect(page.locator(".example")).to_have_count(3)
    with page.expect_download() as download:
        press(page, "Download concordance")
    names = zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())).namelist()
    assert sum(name.endswith(".csv") for name in names) == 1 and len(names) > page.locator(".hits li").count()


def test_a_word_is_found_by_saying_it_and_by_typing_it_and_a_curators_mark_is_kept(visit, server, subjects):
    page = visit(server.curator.link)
    page.get_by_role("link", name="Search").click()
    press(page, "Say it")
    expect(page.get_by_role("button", name="Listening")).to_be_visible()
    page.wait_for_timeout(1800)
    page.keyboard.press("Enter")
    assert subjects[page.locator(".hits .file").first.text_content()] == "baking"

    page.locator(".hits .round").first.press("r")
    press(page, "Keep as a word…")
    page.get_by_label("How is it written?").fill("Pão")
    page.keyboard.press("Enter")
    expect(page.get_by_role("searchbox")).to_have_value("Pão")
    page.locator(".hits li:not(.confirmed) .round").first.press("r")
    expect(page.locator(".hits .confirmed")).to_have_count(2)
    press(page, "Undo")
    told(page, "Undone")
    assert len(server.curator.post("search", text="PÃO").json["marks"]) == 1
    page.get_by_role("button", name="Take back").press("Enter")
    expect(page.locator("main")).to_contain_text("Nothing was found")
    page.get_by_role("searchbox").fill("Sourdough")
    page.keyboard.press("Enter")
    expect(page.locator(".hits mark").first).to_have_text("sourdough")


def test_two_curators_do_not_overwrite_each_other_unawares(visit, server):
    page, topic = visit(server.curator.link), server.curator.get("topics").json["topics"][0]
    go(page, "topic", id=topic["id"])
    press(page, "Rename")
    page.get_by_label("Name of this topic").fill("Mine")
    assert server.curator.post("label", kind="topic", id=topic["id"], was=topic["label"], text="Theirs").status == 200
    page.keyboard.press("Enter")
    told(page, "Someone else has just changed this to “Theirs”")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Mine")
    expect(page.get_by_role("button", name="Rename")).to_be_focused()
    press(page, "Undo")
    expect(page.locator("h1")).to_have_text("Theirs")
    assert server.curator.post("label", kind="topic", id=topic["id"], was="Theirs", text=topic["label"]).status == 200

    example = server.curator.post("word", **topic["clips"][0], text="both", wrong=False).json["id"]
    go(page, "search", text="both")
    hit = next(each for each in server.curator.post("search", text="both").json["hits"] if "confirmed" not in each)
    theirs = server.curator.post("word", **hit, text="both", wrong=False).json["id"]
    page.locator(".hits li:not(.confirmed) .round").first.press("w")
    told(page, "Someone has marked that place right")
    expect(page.locator(".example:not(.wrong)")).to_have_count(2)
    assert server.curator.post("undo", id=theirs, was="as it was listed").status == 409
    assert [server.curator.post("undo", id=each).status for each in (theirs, theirs, example)] == [200, 409, 200]


def test_anothers_restriction_spares_the_sentence_being_typed_and_its_sound(visit, server):
    page = visit(server.curator.link)
    go(page, "recording", file="tape11.opus")
    page.get_by_role("button", name="Write what is said").first.press("Enter")
    page.get_by_label("What is said here?").fill("half a")
    made = server.curator.post("close", kind="restriction", file="tape12.opus", trial=False).json["id"]
    catch_up = "async () => (await catchUp(await ask('versions')), !!playing)"
    page.evaluate(catch_up)
    page.evaluate("play([tapeSound({ file: 'tape11.opus' }, 0)])")
    assert page.evaluate(catch_up)
    expect(page.get_by_label("What is said here?")).to_have_value("half a")
    assert server.curator.post("lift", id=made, trial=False).status == 200


def test_a_sentence_is_typed_in_a_word_is_hidden_and_topics_are_merged_and_each_is_undone(visit, server):
    def decisions():
        return [each["id"] for each in server.curator.get("decisions").json["decisions"]]

    page, before = visit(server.curator.link), decisions()
    go(page, "recording", file="tape11.opus")
    page.get_by_role("button", name="Write what is said").nth(1).press("Enter")
    page.get_by_label("What is said here?").fill("النحل <b>يطير</b>")
    page.keyboard.press("Enter")
    expect(page.locator(".transcript .sentence:not(.draft):dir(rtl)")).to_have_text("النحل <b>يطير</b>")
    press(page, "Undo")
    told(page, "Undone")

    first, second, *_ = server.curator.get("topics").json["topics"]
    go(page, "word", id=first["clips"][-1]["term"])
    press(page, "Hide")
    expect(page.locator(".lead")).to_contain_text("hidden")
    press(page, "Undo")
    told(page, "Undone")

    go(page, "topic", id=first["id"])
    press(page, "Merge…")
    page.get_by_label("It is the same subject as").select_option(str(second["id"]))
    press(page, "Merge")
    told(page, "now one")
    assert len(server.listener.get("topics").json["topics"]) == 3
    assert [server.curator.get("recordings", topic=each["id"]).json["total"] for each in (first, second)] == [12, 12]
    press(page, "Undo")
    told(page, "Undone")
    assert len(server.listener.get("topics").json["topics"]) == 4
    assert decisions() == before


def test_withdrawing_asks_first_and_a_restriction_silences_a_listener_at_once(visit, server):
    curator, listener = visit(server.curator.link), visit(server.listener.link)
    for page in curator, listener:
        go(page, "recording", file="tape01.opus")
    press(curator, "Withdraw…")
    expect(curator.locator(".reach li")).to_have_text(["tape01.opus: all of it", "twin.opus: all of it"])
    curator.keyboard.press("Enter")  # the focus is on Cancel
    expect(curator.locator(".panel")).to_have_count(0)
    press(listener, "Play")
    sounding(listener)
    press(curator, "Restrict…")
    press(curator, "Restrict")
    expect(curator.locator(".lead .badge")).to_have_text("Restricted")
    expect(listener.locator("h1")).to_have_text("This cannot be shown")
    expect(listener.locator("#bar")).to_be_hidden()
    assert listener.evaluate("player.buffered.length") == 0
    listener.evaluate("play([tapeSound({ file: 'tape01.opus' }, 0)])")  # what it has just played
    told(listener, "no such recording")
    press(curator, "Undo")
    told(curator, "Undone")
    assert server.listener.get("recording", file="tape01.opus").status == 200


def test_a_file_that_cannot_be_read_says_so_beside_its_waveform(visit, server, village):
    page, path = visit(server.listener.link), village.with_name("village") / "tape12.opus"
    away = path.rename(village.with_name("away"))
    try:
        go(page, "recording", file=path.name)
        expect(page.locator(".deck .caution")).to_contain_text("cannot be read now")
        expect(page.locator("#notice")).to_be_empty()
    finally:
        away.rename(path)


def test_a_stranger_sees_nothing_and_a_revoked_link_ends_at_once(visit, server, village):
    page = visit(server.stranger.link)
    expect(page.locator("h1")).to_have_text("This archive is private")
    assert "village" not in page.content()
    link = run("invite", "Ana", "--curator", "--address", server.stranger.link, "--store", village).stdout.strip()
    page.goto(link)
    settle(page)
    assert "key" not in page.url and page.evaluate("document.cookie") == ""
    go(page, "archive")
    expect(page.locator(".place", has_text="broken.wav")).to_contain_text("Not audio")
    expect(page.locator(".place", has_text=SECRET).first).to_be_visible()
    Invitations(village).revoke("ana")
    expect(page.locator("h1")).to_have_text("This archive is private")
    page.goto(link)
    expect(page.locator("main")).to_contain_text("no longer works")
