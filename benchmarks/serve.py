"""How soon the live page answers: to one person, and then beside 20 listeners while the daemon ingests.

    python benchmarks/serve.py STORE MORE [WORD...]

MORE is a folder of recordings that the store lacks. The store and its folder are copied first. Times are in seconds.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import numpy as np
from common import COMMAND, ENVIRONMENT, show, start
from playwright.sync_api import Page, sync_playwright

from zrstream.index import Archive

TRIES, LISTENERS = 6, 20
STAY_S = 10  # a listener then jumps elsewhere, which costs the server more than playing on
AHEAD_S, BYTES_A_SECOND = 30, 32_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DRAWN = """new MutationObserver(() => {
    if (document.querySelector("main h1")) requestAnimationFrame(() => window.drawn ??= performance.now());
}).observe(document, { childList: true, subtree: true })"""
HEARD = """() => new Promise(done => {
    const began = performance.now();
    player.addEventListener("playing", () => done(performance.now() - began), { once: true });
    document.querySelector(".summary").click();
})"""


def fetch(link: str, path: str, body: object = None, offset: int = 0) -> bytes:
    address, key = link.split("?key=")
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json", "Range": f"bytes={offset}-"}
    with urlopen(Request(f"{address}api/{path}", body and json.dumps(body).encode(), headers)) as response:
        return response.read()


def somewhere(entries: list[dict], rng: random.Random) -> dict:
    entry = rng.choice(entries)
    return {"file": entry["file"], "start": round(rng.uniform(0, 0.8) * entry["seconds"], 2)}


def one_person(page: Page, link: str, entries: list[dict], words: list[str], title: str) -> None:
    """In Chromium: from a fresh load to the drawn view, and from a press to the sound. Searches are timed alone."""
    rng, times, topics = random.Random(title), defaultdict(list), json.loads(fetch(link, "topics"))["topics"]
    for _ in range(TRIES):
        topic = rng.choice(topics)
        views = {"": {}, "topic": {"id": topic["id"]}, "recording": somewhere(entries, rng)}
        for view, parameters in views.items():
            page.goto("about:blank")
            page.goto(f"{link.partition('?')[0]}#/{view}?{urlencode(parameters)}")
            times[f"{view or 'first'} page"].append(page.wait_for_function("() => window.drawn").json_value() / 1000)
            if view:
                times[f"sound of a {view}"].append(page.evaluate(HEARD) / 1000)
        searches = {"spoken": {"examples": [rng.choice(topic["clips"])]}}
        for kind, search in (searches | ({"typed": {"text": rng.choice(words)}} if words else {})).items():
            began = time.perf_counter()
            fetch(link, "search", search)
            times[f"{kind} search"].append(time.perf_counter() - began)
    print(title)
    for name, found in times.items():
        show(f"  {name}", {"median": np.median(found), "most": max(found)})


def listener(link: str, entries: list[dict], number: int, done: threading.Event) -> tuple[list[float], int]:
    """Asks as a browser does. Returns how long each first sound took, and how often a piece came too late."""
    rng, firsts, stalls = random.Random(number), [], 0
    done.wait(number * STAY_S / LISTENERS)
    while not done.is_set():
        place = somewhere(entries, rng)
        fetch(link, "waveform?" + urlencode(place | {"end": place["start"] + 30}))
        fetch(link, "sentences?" + urlencode(place | {"end": place["start"] + 300}))
        path, began = "audio?" + urlencode(place | {"end": place["start"] + STAY_S + AHEAD_S}), time.perf_counter()
        held = len(piece := fetch(link, path))
        firsts.append((playing := time.perf_counter()) - began)
        size = int.from_bytes(piece[4:8], "little") + 8
        while held < size:
            piece = fetch(link, path, offset=held)
            stalls += time.perf_counter() - playing > held / BYTES_A_SECOND
            held += len(piece)
        done.wait(playing + STAY_S - time.perf_counter())
    return firsts, stalls


def main(original: Path, more: Path, words: list[str], scratch: Path) -> None:
    store, folder = shutil.copytree(original, scratch / "store"), scratch / "audio"
    with Archive(store) as archive:
        shutil.copytree(archive.folder, folder, copy_function=shutil.copyfile)
        folder.chmod(0o700)
    with Archive(store, folder) as archive:
        archive.take_in()
        print(f"{archive.status()['hours']:.1f} hours")
    command = [COMMAND, "serve", "--port", "0", "--store", store]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as server:
        try:
            curator, link = (server.stdout.readline().split()[-1] for _ in range(2))
            entries = [each for each in json.loads(fetch(link, "recordings?limit=1000"))["entries"] if each["audible"]]
            with sync_playwright() as playwright, ThreadPoolExecutor(LISTENERS) as pool:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
                page.add_init_script(DRAWN)
                page.goto(link)
                fetch(link, "search", {"examples": json.loads(fetch(link, "topics"))["topics"][0]["clips"][:1]})
                one_person(page, link, entries, words, "Alone")
                shutil.copytree(more, folder / "more", copy_function=shutil.copyfile)
                daemon, done = start("watch", folder, "--store", store), threading.Event()
                daemon.nice(10)  # as its unit has it
                try:
                    listening = [pool.submit(listener, link, entries, number, done) for number in range(LISTENERS)]
                    time.sleep(STAY_S)
                    before = json.loads(fetch(curator, "status"))
                    one_person(page, link, entries, words, f"Beside {LISTENERS} listeners and the daemon")
                    after = json.loads(fetch(curator, "status"))
                finally:
                    done.set()
                    daemon.terminate()
                    daemon.wait()
                firsts, stalls = zip(*(each.result() for each in listening), strict=True)
        finally:
            server.terminate()
    firsts = np.concatenate(firsts)
    show("  listeners' first piece", {"median": np.median(firsts), "most": firsts.max(), "stalls": sum(stalls)})
    show("  the daemon", {"hours taken in": after["hours"] - before["hours"], "files still waiting": after["backlog"]})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:], Path(temporary))
