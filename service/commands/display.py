"""Results as a person wants to read them. Users' text is never taken for markup."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from zrstream.index import Archive, Clip, Reach, Reader, Term, Topic, as_guess, fields_of, printable

SHOWN_FAILURES = 10


def print_json(value: Any) -> None:
    print(json.dumps(value, default=fields_of, ensure_ascii=False, indent=1))


def print_table(header: list[str], rows: Iterable[Iterable[object]], lines: bool = False) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=lines)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def clock(seconds: float, decimals: int = 1) -> str:
    minutes, rest = divmod(round(seconds, decimals), 60)
    ending = f"{rest:0{2 + bool(decimals) + decimals}.{decimals}f}"
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{ending}" if minutes >= 60 else f"{minutes:.0f}:{ending}"


def named(number: int, label: str) -> str:
    return f"{number} {label}".strip()


def word_of(said: Clip | Term) -> str:
    """What a person wrote, or else a guess, marked as one."""
    return said.label or as_guess(said.spelling)


def heard_in(file: str, channel: str) -> str:
    return f"{file} ({channel})" if channel else file


def show_reach(reach: list[Reach]) -> None:
    for each in reach:
        end = "the end" if each.end is None else clock(each.end)
        print(each.file + (f" from {clock(each.start)} to {end}" if each.start or each.end else ""))


def show_topic(topic: Topic, asked: int) -> None:
    if topic.id != asked:
        print(f"Topic {asked} is now part of topic {topic.id}.")
    basis = f"; it rests on {topic.rests_on}" if topic.rests_on else ""
    print(
        f"Topic {named(topic.id, topic.label)}: {topic.share:.0%} of the speech, "
        f"in {topic.recordings} recording(s){basis}"
    )
    if topic.keywords:
        print("Keywords:", ", ".join(map(str, topic.keywords)))
    print("Main recordings:", ", ".join(topic.files), end="\n\n")
    rows = [
        (
            named(clip.term, word_of(clip)),
            heard_in(clip.file, clip.channel),
            clock(clip.start),
            clock(clip.end),
        )
        for clip in topic.clips
    ]
    print_table(["Term", "File", "Start", "End"], rows)


def show_term(term: Term) -> None:
    hidden = ", hidden from topics and summaries" if term.hidden else ""
    name = named(term.id, word_of(term))
    name += f" (with {', '.join(map(str, term.namesakes))})" * bool(term.namesakes)
    print(f"Term {name}: said {len(term.clips)} time(s){hidden}. The most typical first.\n")
    if not term.clips:
        print("None of its places is sure to be one word; --doubtful lists them.")
        return
    print_table(
        ["File", "Start", "End"],
        [(heard_in(clip.file, clip.channel), clock(clip.start), clock(clip.end)) for clip in term.clips],
    )


def show_file(reader: Reader, details: dict[str, Any]) -> None:
    print(f"{details['file']}: {details['state']}" + (f" ({details['reason']})" if details["reason"] else ""))
    if "restricted" in details:
        print(f"{details['restricted'].capitalize()} of it is restricted.")
    names = {topic.id: topic.label for topic in reader.topics()}
    rows = [
        (
            clock(s["start"]),
            clock(s["end"]),
            heard_in(named(s["topic"], names.get(s["topic"], "")), s.get("channel", "")),
            "assigned" if s.get("assigned") else f"{s['weight']:.0%}",
        )
        for s in details["timeline"]
    ]
    if details["state"] == "indexed" and names and not rows:
        print("It has no clear topic.")
    if rows:
        print()
        print_table(["Start", "End", "Topic", "Weight"], rows)


def show_evaluation(result: Any) -> None:
    figures = {"NMI": result.nmi, "Purity": result.purity, "Entropy": result.entropy, "B-cubed": result.b_cubed}
    print(f"Labelled {result.recordings} recordings")
    for name, value in figures.items():
        print(f"{name:8} {value:.3f}" + " bits" * (name == "Entropy"))
    print()
    rows = [
        (t.topic or "none", printable(t.label), t.recordings, f"{t.share:.0%}" if t.label else "")
        for t in result.topics
    ]
    print_table(["Topic", "Commonest label", "Labelled recordings", "With that label"], rows)


def lesson_line(lesson: dict[str, Any], several: bool) -> str:
    """What a collection has learned, as `status` has it."""
    outcome = f"learned from {lesson['minutes']} transcribed minutes"
    outcome = f"not learned: {lesson['problem']}" if lesson["problem"] else outcome
    return f"of collection {lesson['collection']} " * several + outcome


def _show_transcripts(status: dict[str, Any]) -> None:
    files, lessons = status["transcripts"], status["spelling"]
    if files["taken"] or files["unread"]:
        hint = f"{files['unread']} in the folder not read yet; `zrstream learn FOLDER` takes them in"
        print("Texts   ", f"{files['taken']} transcript(s) taken in" + f", {hint}" * bool(files["unread"]))
    for lesson in lessons:
        print("Spelling", lesson_line(lesson, status["collections"] > 1))
    if status["spelling_stale"]:
        print("Spelling is due to be learned again, by `zrstream learn`, `index` or the daemon")
    for failure in files["failed"][:SHOWN_FAILURES]:
        print(f"Unread   {failure['reason']}")
    if len(files["failed"]) > SHOWN_FAILURES:
        print("         `zrstream status --json` lists the rest")


def show_status(archive: Archive) -> None:
    status = archive.status()
    writer = f"paused: {status['paused']}" if status["paused"] else "running" if status["running"] else "not running"
    eta = f", about {clock(status['eta_s'], 0)} to go" if status["backlog"] and status["eta_s"] is not None else ""
    age = "" if status["refreshed"] is None else f", refreshed {clock(status['topics_age_s'], 0)} ago"
    lines = {
        "Store": status["store"],
        "Folder": status["folder"],
        "Daemon": writer,
        "Files": ", ".join(f"{count} {state}" for state, count in status["files"].items() if count) or "none",
        "Audio": f"{status['hours']:.2f} h, with {status['speech_hours']:.2f} h of speech",
        "Backlog": f"{status['backlog']} file(s), {status['backlog_bytes'] / 1e6:.0f} MB{eta}",
        "Speed": f"{status['times_real_time']:.0f}× real time",
        "Topics": f"{status['topics']}{age}" + ("; a refresh is due" if status["topics_stale"] else ""),
        "Disk": f"{status['disk_bytes'] / 1e6:.0f} MB used, {status['disk_free_bytes'] / 1e9:.1f} GB free",
    }
    for name, text in lines.items():
        print(f"{name:8} {text}")
    _show_transcripts(status)
    for decision in status["unplaced"][:SHOWN_FAILURES]:
        print(f"No place {decision['kind']} {decision['text']}".rstrip() + f" (decision {decision['id']})")
    if len(status["unplaced"]) > SHOWN_FAILURES:
        print("         `zrstream export decisions` lists the rest")
    if status["waiting"]:
        print(f"Units    none yet: {status['waiting']}")
    if status["files"]["failed"] > 0:
        for name, reason in archive.failures(SHOWN_FAILURES):
            print(f"Failed   {name}: {reason}")
    if status["files"]["failed"] > SHOWN_FAILURES:
        print("         `zrstream export files` lists the rest")
