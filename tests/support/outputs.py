"""Everything that a reader will say about speech."""

from using import rows


def places(reader):
    """File, start and end of all the speech that any output points to."""
    found = [row[:3] for row in rows(reader, "links")] + [row[3:6] for row in rows(reader, "links")]
    found += [row[1:4] for row in rows(reader, "terms")] + [row[:3] for row in rows(reader, "passages")]
    clips = [clip for topic in reader.topics() for clip in topic.clips]
    clips += [
        clip for term in reader.terms([clip.term for clip in clips], doubtful=True).values() for clip in term.clips
    ]
    clips += [hit for clip in clips[:30:10] for hit in reader.search(clip.file, clip.start, clip.end, 40, clip.channel)]
    relatives = [each for clip in clips[:1] for each in reader.related(clip.file, limit=30)]
    clips += [clip for each in relatives for word in each.words for clip in (word.here, word.there)]
    found += [row[1:4] for row in rows(reader, "voices")]
    found += [(clip.file, clip.start, clip.end) for clip in clips]
    found += [node[1:4] for nodes, _ in reader.graph() for node in nodes]
    for (name, _), make in reader.annotations().items():
        found += [(name, start, end) for start, end, _ in make().terms + make().topics]
    return found


def heard(reader, name):
    return [(start, end) for file, start, end in places(reader) if file == name]


def mentions(reader):
    """A text with every name in those outputs."""
    return repr([{file for file, *_ in places(reader)}, rows(reader, "documents"), reader.topics(), reader.timelines()])
