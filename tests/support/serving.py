"""The real server on a port of its own, and an archive with all that a page must cope with."""

import http.client
import json
import shutil
import subprocess
import unicodedata
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

import numpy as np
from making import EXAMPLES, wav
from running import COMMAND
from using import main_topics

from zrstream.index import Archive

HOSTILE = "<img src=x onerror=alert(1)><!--<script>{{js}}\"'&#?.opus"
LABEL = "</script><script>document.title='taken'</script>"
DEEP = "Field trips/2019 dry season/Upper river villages/Session 04/interview_with_the_station_master_side_A.opus"
ARABIC, ACCENTED, SECRET = "حكاية النجوم.opus", unicodedata.normalize("NFD", "Bándé.opus"), "sacred song.opus"
RENAMED = {2: HOSTILE, 4: DEEP, 5: "कील.opus", 6: "कुल.opus", 7: ARABIC, 8: ACCENTED, 9: SECRET}
CLOSED = {"file": "tape03.opus", "start": 3.4, "end": 8.1}
SECRETS = ("sacred", "zzwhole", "zzpart", "broken.wav")


def furnish(indexed, folder):
    """A store in `folder`, of the examples under awkward names, with one restricted whole and one in part."""
    shutil.copytree(indexed, store := folder / "store")
    for number in range(1, 25):
        name = f"tape{number:02}.opus"
        (path := folder / "village" / RENAMED.get(number, name)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(EXAMPLES / name, path)
    shutil.copy(EXAMPLES / "tape01.opus", folder / "village" / "twin.opus")
    (folder / "village" / "broken.wav").write_text("no audio")
    (folder / "village" / "hush.wav").write_bytes(wav(np.zeros(16_000)))
    with Archive(store, folder / "village") as archive:
        archive.take_in()
        archive.transcribe("tape03.opus", 0.4, 3.06, "I teach an evening class on sourdough bread.")
        archive.transcribe("tape03.opus", 3.46, 7.98, "Everyone gets a mixing bowl of zzpart")
        archive.transcribe(SECRET, 1, 4, "zzwhole bread")
        archive.restrict(SECRET)
        archive.restrict(CLOSED["file"], start=CLOSED["start"], end=CLOSED["end"])
        archive.assign("tape10.opus", main_topics(archive)["tape10.opus"], 0, 15)
        topics = main_topics(archive)
        for name, label in (HOSTILE, LABEL), (DEEP, "Tales"), ("tape01.opus", "Tales"), (ARABIC, "النجوم والسماء"):
            archive.label("topic", topics[name], label)
        archive.label("term", archive.public.topic(topics[HOSTILE]).clips[0].term, LABEL)
        archive.spell()
    return store


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        assert self.status == 200, self.body
        return json.loads(self.body)


@dataclass(frozen=True)
class Client:
    """One who has a link; or, if it has no key, a stranger."""

    link: str

    @property
    def address(self):
        return self.link.partition("?")[0]

    def request(self, method, path, body=None, headers=()):
        key = self.link.partition("key=")[2]
        sent = (
            {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {}) | dict(headers)
        )
        with closing(http.client.HTTPConnection(urlsplit(self.link).netloc, timeout=120)) as connection:
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, path, headers=(), **arguments):
        return self.request("GET", f"/api/{path}?{urlencode(arguments)}", None, headers)

    def post(self, path, headers=(), **arguments):
        return self.request("POST", f"/api/{path}", json.dumps(arguments), headers)


@dataclass(frozen=True)
class Server:
    curator: Client
    listener: Client
    stranger: Client


@contextmanager
def serving(store, *arguments):
    """It must end with 0 on SIGTERM, with no traceback in its log."""
    command = [COMMAND, "serve", "--port", "0", "--store", store, *arguments]
    with (
        open(store.with_suffix(".served"), "w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            curator, listener = (Client(process.stdout.readline().split()[-1]) for _ in range(2))
            yield Server(curator, listener, Client(curator.address))
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert "Traceback" not in (logged := store.with_suffix(".served").read_text()), logged
