"""Comparing the topics with a user's own labels."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from zrstream.errors import UsageError
from zrstream.index.query import queries
from zrstream.index.query.audience import Audience
from zrstream.index.query.catalogue import match_labels, too_few
from zrstream.index.query.timeline import shares, timeline
from zrstream.topics.metrics import agreement


@dataclass(frozen=True)
class TopicLabel:
    """The commonest label among the labelled recordings that are mainly on a topic."""

    topic: int | None  # None for the recordings that have no topic
    label: str
    recordings: int
    share: float  # of those, that have this label


@dataclass(frozen=True)
class Evaluation:
    recordings: int
    nmi: float
    purity: float
    entropy: float  # in bits
    b_cubed: float
    topics: list[TopicLabel]  # the largest first
    labels: dict[str, int]  # how many recordings were given each
    skipped: dict[str, str]  # why each of these names was of no use


def evaluate(audience: Audience, given: Mapping[str, str]) -> Evaluation:
    if not (current := queries.topics(audience)):
        raise UsageError(queries.why_no_topics(audience.txn))
    matched = match_labels(audience, given)
    if len(matched.labels) < 2:
        raise too_few(matched, "two labelled recordings")
    members: dict[int | None, Counter[str]] = defaultdict(Counter, {topic.id: Counter() for topic in current})
    topics = []
    for recording, label in matched.labels.items():
        weights = shares(timeline(audience, audience.txn.recordings[recording]))
        topics.append(weights[0][0] if weights else None)
        members[topics[-1]][label] += 1
    mapping = []
    for topic, counts in sorted(members.items(), key=lambda item: -item[1].total()):
        label, most = counts.most_common(1)[0] if counts else ("", 0)
        mapping.append(TopicLabel(topic, label, counts.total(), round(most / max(1, counts.total()), 4)))
    figures = {name: round(value, 4) for name, value in agreement(list(matched.labels.values()), topics).items()}
    return Evaluation(len(topics), **figures, topics=mapping, labels=matched.counts(), skipped=matched.skipped)
