"""The topics as a person reads them: by collection, and under broad topics where there are many."""

from collections.abc import Sequence
from typing import Any

from zrstream.index import GUESS, Clip, Growth, Keyword, Reader, Topic
from zrstream.service.commands.display import clock, heard_in, named, print_json, print_table

SHOWN_FILES, SHOWN_CLIPS, SHOWN_KEYWORDS = 4, 4, 6


def _chosen(reader: Reader, collection: int | None, broad: int | None) -> list[Topic]:
    if collection is None and broad is None:
        return reader.topics()
    group = reader.group("broad", broad or 0) if collection is None else reader.group("collection", collection)
    return [topic for topic in reader.topics() if topic.id in group.topics]


def print_topics(reader: Reader, collection: int | None, broad: int | None) -> None:
    print_json(topics_json(reader, collection, broad))


def topics_json(reader: Reader, collection: int | None = None, broad: int | None = None) -> dict[str, Any]:
    topics = _chosen(reader, collection, broad)
    ids = {topic.id for topic in topics}
    groups = {"collections": reader.groups("collection"), "broad_topics": reader.groups("broad")}
    groups = {key: [group for group in found if ids.intersection(group.topics)] for key, found in groups.items()}
    return {"topics": topics} | {key: found for key, found in groups.items() if found}


def show_topics(reader: Reader, collection: int | None = None, broad: int | None = None) -> None:
    if not (topics := _chosen(reader, collection, broad)):
        print(reader.why_no_topics())
    collections = {each.id: each for each in reader.groups("collection")}
    for number in [*collections, None]:
        if not (own := {topic.id: topic for topic in topics if topic.collection == number}):
            continue
        if number is not None and (len(collections) > 1 or collections[number].label):
            label, share = collections[number].label, collections[number].share
            print(f"\nCollection {named(number, label)}: {share:.0%} of the speech\n")
        if broad is None and (groups := [group for group in reader.groups("broad") if own.keys() & group.topics]):
            rows = [
                (
                    named(group.id, group.label),
                    f"{group.share:.0%}",
                    ", ".join(named(n, own[n].label) for n in group.topics if n in own),
                    _keywords([own[n].keywords[0] for n in group.topics if n in own and own[n].keywords]),
                    _clips([own[n].clips[0] for n in group.topics if n in own and own[n].clips]),
                )
                for group in groups
            ]
            _show(["Broad topic", "Share", "Subtopics"], rows)
            print("`zrstream query --broad ID` shows the subtopics of one.")
        else:
            _show(["Topic", "Share", "Main recordings"], list(map(_row, own.values())))
    if any(keyword.guessed for topic in topics for keyword in topic.keywords):
        print(f"\nA word with {GUESS} after it is spelt by guess.")


def _show(header: list[str], rows: Sequence[tuple[str, ...]]) -> None:
    """Each row ends with its keywords and its clips. With no keywords there is no such column."""
    if any(row[-2] for row in rows):
        print_table([*header, "Keywords", "Clips to hear"], rows, lines=True)
    else:
        print_table([*header, "Clips to hear"], [(*row[:-2], row[-1]) for row in rows], lines=True)


def _keywords(keywords: list[Keyword]) -> str:
    return "\n".join(list(dict.fromkeys(map(str, keywords)))[:SHOWN_KEYWORDS])


def _row(topic: Topic) -> tuple[str, ...]:
    share = f"{topic.share:.0%}" + (f"\n{topic.rests_on}" if topic.rests_on else "")
    files = _files(topic.files, topic.recordings)
    return named(topic.id, topic.label), share, files, _keywords(topic.keywords), _clips(topic.clips)


def _files(names: list[str], count: int) -> str:
    if count > len(shown := names[:SHOWN_FILES]):
        shown = [*names[: SHOWN_FILES - 1], f"and {count - len(names[: SHOWN_FILES - 1])} more"]
    return "\n".join(shown)


def _clips(clips: list[Clip]) -> str:
    places = (f"{heard_in(c.file, c.channel)} {clock(c.start)}–{clock(c.end)} {c.label}" for c in clips[:SHOWN_CLIPS])
    return "\n".join(place.strip() for place in places)


def show_growth(topics: list[Growth]) -> None:
    rows = [
        (named(t.topic, t.label), "new" if t.new else f"+{t.growth:.0%}", t.minutes, _files(t.files, len(t.files)))
        for t in topics
    ]
    if rows:
        print_table(["Topic", "Growth", "Minutes added", "Recordings added"], rows, lines=True)
    else:
        print("No topic has gained speech since then.")
