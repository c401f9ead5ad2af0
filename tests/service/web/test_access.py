import base64
import io
import json
import zipfile

import numpy as np
import pytest
from making import example, speech, wav
from running import ask, run
from serving import CLOSED, SECRET, SECRETS, Client
from starlette.exceptions import HTTPException

from zrstream.index import Resident
from zrstream.service.web import guard
from zrstream.service.web.app import Site
from zrstream.service.web.invitations import Invitations

OPEN = {"file": "tape03.opus", "start": 2, "end": 3, "score": 1}
WHOLE = OPEN | {"file": SECRET}
# For every route: who may use it, and requests that it answers for a curator. Those to change things are in vain.
RULES = {
    "GET /": ("stranger", [{}]),
    "GET /api/overview": ("listener", [{}]),
    "GET /api/topics": ("listener", [{}]),
    "GET /api/versions": ("listener", [{}]),
    "GET /api/topic": ("listener", "topics"),
    "GET /api/term": ("listener", "terms"),
    "GET /api/recordings": ("listener", [{}, {"name": "s"}, {"newest": "true"}]),
    "GET /api/recording": ("listener", [OPEN, WHOLE]),
    "GET /api/sentences": ("listener", [OPEN, CLOSED, WHOLE]),
    "GET /api/related": ("listener", [{"file": "कील.opus"}, OPEN, WHOLE]),
    "GET /api/map": ("listener", [{}]),
    "GET /api/audio": ("listener", [OPEN, CLOSED, WHOLE]),
    "GET /api/clip": ("listener", [OPEN, CLOSED, WHOLE]),
    "GET /api/waveform": ("listener", [OPEN, CLOSED, WHOLE]),
    "POST /api/search": (
        "listener",
        [{"text": "bread"}, {"text": "bowl"}, {"examples": [WHOLE]}, {"examples": [CLOSED]}],
    ),
    "POST /api/concordance": ("listener", [{"places": [OPEN, CLOSED | {"score": 1}]}, {"places": [WHOLE]}]),
    "GET /api/status": ("curator", [{}]),
    "GET /api/decisions": ("curator", [{}]),
    "POST /api/label": ("curator", [{"kind": "topic", "id": 999, "was": ""}]),
    "POST /api/transcribe": ("curator", [OPEN | {"text": "new", "was": "stale"}]),
    "POST /api/word": ("curator", [OPEN | {"text": "", "wrong": False}]),
    "POST /api/undo": ("curator", [{"id": 99_999}]),
    "POST /api/close": ("curator", [OPEN | {"kind": "withdrawal"}]),
    "POST /api/lift": ("curator", [{"id": "none"}]),
    "POST /api/retry": ("curator", [OPEN]),
    "POST /api/correct": ("curator", [{"kind": "split", "id": 1, "seen": "stale"}]),
}


def call(client, route, arguments):
    method, path = route.split()
    return client.request(method, path) if path == "/" else getattr(client, method.lower())(path[5:], **arguments)


def readable(answer):
    if answer.headers["Content-Type"] == "application/zip":
        packed = zipfile.ZipFile(io.BytesIO(answer.body))
        return repr([(name, name.endswith(".csv") and packed.read(name)) for name in packed.namelist()])
    return answer.body.decode(errors="replace")


def places_in(value):
    if isinstance(value, dict) and {"file", "start", "end"} <= value.keys():
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from places_in(part)


def is_closed(place):
    overlaps = place["start"] < CLOSED["end"] and CLOSED["start"] < place["end"]
    return place["file"] == SECRET or (place["file"] == CLOSED["file"] and overlaps)


def test_every_route_has_a_rule(village):
    with Resident(village) as archive:
        routes = Site(archive, Invitations(village), []).application().routes
    assert {f"{method} {route.path}" for route in routes for method in route.methods - {"HEAD"}} == RULES.keys()


@pytest.mark.parametrize("route", RULES)
def test_each_route_as_a_stranger_a_listener_and_a_curator(server, route):
    least, requests = RULES[route]
    topics = server.curator.get("topics").json["topics"]
    if isinstance(requests, str):
        terms = [clip["term"] for topic in topics for clip in topic["clips"][:3]]
        requests = [{"id": each} for each in (terms if requests == "terms" else [topic["id"] for topic in topics])]
    for arguments in requests:
        stranger, listener, curator = (
            call(each, route, arguments) for each in (server.stranger, server.listener, server.curator)
        )
        assert curator.status in ((200, 400, 409) if route.startswith("POST") and least == "curator" else (200,)), (
            curator.body
        )
        assert stranger.status == (200 if least == "stranger" else 401) and b"village" not in stranger.body
        assert {each.headers["Cache-Control"] for each in (stranger, listener, curator)} == {"no-store"}
        assert not [secret for secret in SECRETS if secret in readable(listener).replace(f"named {SECRET}", "")]
        if least == "curator":
            assert listener.status == 403
        elif SECRET in str(arguments):  # as if there were no such file
            absent = call(server.listener, route, json.loads(json.dumps(arguments).replace("sacred", "absent")))
            assert (listener.status, listener.body.replace(b"sacred", b"absent")) == (400, absent.body)
        elif listener.status != 200:
            assert arguments == {"examples": [CLOSED]} or route == "GET /api/term"
        elif listener.headers["Content-Type"] == "application/json":
            assert not list(filter(is_closed, places_in(listener.json)))


def test_a_listener_gets_silence_for_what_is_restricted_and_no_count_of_it(server):
    for route in "audio", "clip":
        heard, silenced = (
            np.frombuffer(each.get(route, **CLOSED).body[44:], "<i2") for each in (server.curator, server.listener)
        )
        assert heard.std() > 300 and len(silenced) == len(heard) and not silenced.any()
    assert not any(server.listener.get("waveform", **CLOSED).json["peaks"])
    terms = [clip["term"] for topic in server.listener.get("topics").json["topics"] for clip in topic["clips"][:4]]
    found = [
        [each.get("term", id=term, limit=200).json for each in (server.curator, server.listener)] for term in terms
    ]
    assert all(shown["total"] == len(shown["clips"]) for _, shown in found)
    assert sum(whole["total"] - shown["total"] for whole, shown in found) > 0
    clip = base64.b64encode(wav(speech(9)[16_000:48_000])).decode()
    assert server.curator.post("search", clip=clip).json["hits"][0]["file"] == SECRET
    assert not list(filter(is_closed, server.listener.post("search", clip=clip).json["hits"]))


def test_api_topics_is_query_json_for_each_audience(server, village):
    assert server.curator.get("topics").json == ask("query", village)
    assert server.listener.get("topics").json == ask("query", village, "--public") != server.curator.get("topics").json


def test_only_indexed_audio_is_served_and_never_a_path(server, village, tmp_path):
    (outside := tmp_path / "outside.opus").write_bytes(example(1).read_bytes())
    for name in (
        str(outside),
        f"../../{tmp_path.name}/outside.opus",
        "broken.wav",
        "../store/data.mdb",
        "a\0b",
        "x" * 5000,
    ):
        place = OPEN | {"file": name}
        assert (
            server.curator.get("audio", **place).status == server.curator.post("search", examples=[place]).status == 400
        )
    assert server.curator.post("close", kind="restriction", file=str(outside), trial=False).status == 400


def test_other_sites_can_neither_read_nor_act(server):
    curator, own = server.curator, server.curator.address.rstrip("/")
    for headers in {"Origin": "http://other.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}:
        assert curator.get("topics", headers).status == curator.post("retry", headers, **OPEN).status == 403
    assert curator.post("retry", {"Content-Type": "text/plain"}, **OPEN).status == 415
    assert (
        curator.get("topics", {"Host": "other.test"}).status
        == curator.request("GET", "/", None, {"Host": "other.test"}).status
        == 421
    )
    assert curator.post("retry", {"Origin": own, "Sec-Fetch-Site": "same-origin"}, **OPEN).status == 200
    proxied = {"Host": "archive.test", "X-Forwarded-Proto": "https", "Origin": "https://archive.test"}
    assert curator.post("retry", proxied, **OPEN).status == 200
    entered = server.stranger.request("GET", curator.link.removeprefix(own), None, proxied)
    assert all(part in entered.headers["Set-Cookie"] for part in ("HttpOnly", "Secure", "SameSite=strict"))
    assert "frame-ancestors 'none'" in entered.headers["Content-Security-Policy"] and own.startswith(
        "http://127.0.0.1:"
    )


def test_bad_and_oversized_requests_get_a_reason(server):
    listener, long = server.listener, base64.b64encode(wav(speech(1)[:8000].repeat(70))).decode()
    for answer, reason in (
        (listener.get("audio", **OPEN | {"start": "nan"}), "start"),
        (listener.get("audio", **OPEN | {"start": 5}), "before the end"),
        (listener.get("audio", **OPEN | {"start": 500, "end": 600}), "after the end"),
        (listener.get("sentences", **OPEN | {"end": 9000}), "at most 600"),
        (listener.get("recordings", limit=10**6), "limit"),
        (listener.post("search"), ""),
        (listener.post("search", text="x" * 5000), "text"),
        (listener.post("search", clip="bm8gYXVkaW8="), "the clip: not audio"),
        (listener.post("search", clip=long), "at most 30 s"),
        (listener.request("POST", "/api/search", b"{\xff"), "JSON"),
    ):
        assert answer.status == 400 and reason in json.loads(answer.body)["error"] and b"/tmp" not in answer.body
    assert listener.request("POST", "/api/search", bytes(8_000_001)).status == 413


def test_one_callers_haste_is_refused_and_costs_no_other():
    pace = guard.Pace()
    with pytest.raises(HTTPException, match="429"):
        for _ in range(3):
            pace.charge("hasty", guard.BURST * 0.9)
    pace.charge("other", guard.BURST * 0.9)


def test_links_are_stored_hashed_and_can_be_listed_and_revoked(server, village):
    def invite(*arguments, code=0):
        return run("invite", *arguments, "--store", village, code=code)

    school = Client(invite("École", "--address", server.stranger.link).stdout.strip())
    assert (school.get("topics").status, school.get("status").status) == (200, 403)
    key = school.link.partition("key=")[2]
    assert not [path for path in village.glob(".invitation-*") if key in path.name + path.read_text()]
    assert "has a link already" in invite("école", code=2).stderr
    assert ["École", "listener"] in [line.split()[:2] for line in invite("--list").stdout.splitlines()]
    invite("École", "--revoke")
    assert school.get("topics").status == 401
