"""Random lives of an archive, against a plain model. ZRSTREAM_SEQUENCES=N runs N of them."""

import hashlib
import os
import shutil
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from making import RATE, example, speech, wav
from outputs import places
from using import file_states, retold, rows

from zrstream.index import Archive
from zrstream.index.ingest import reading

TAPES, NEW = [1, 2, 3], [101, 102]  # in the store from the start; retold examples that may arrive
CUTS, END = [0, 6, 12, 18, 24], 99
NAMES = [f"tape{number:02}.opus" for number in TAPES] + ["a.wav", "b.wav", "c.wav"]
SLACK_S = 0.05


@dataclass(frozen=True)
class Audio:
    """Seconds `start` to `end` of a tape."""

    tape: int
    start: float = 0
    end: float = END
    tag: int = 0

    def part(self, start, end):
        return Audio(self.tape, self.start + start, min(self.end, self.start + end))

    def touches(self, other):
        return self.tape == other.tape and min(self.end, other.end) - max(self.start, other.start) > SLACK_S

    @cache  # noqa: B019
    def data(self):
        if self == Audio(self.tape) and self.tape in TAPES:
            return example(self.tape).read_bytes()
        samples = speech(self.tape) if self.tape in TAPES else np.frombuffer(retold(self.tape - 97)[44:], "<i2") / 32767
        return wav(samples[self.start * RATE : self.end * RATE], extra=b"note\4\0\0\0%04d" % self.tag)


@dataclass
class Model:
    folder: dict = field(default_factory=lambda: {f"tape{number:02}.opus": Audio(number) for number in TAPES})
    read: dict = field(default_factory=dict)  # what the store last read under each name
    consents: dict = field(default_factory=dict)  # by id: its kind, and the audio that it was made for
    labels: dict = field(default_factory=dict)  # by id: its text
    backup: tuple = ()


names, indices = st.sampled_from(NAMES), st.integers(0, 99)
stretches = st.none() | st.sampled_from([(1, 5), (0, 6), (3, 11), (2, 2.5)])


class Life(RuleBasedStateMachine):
    def __init__(self, start, root):
        super().__init__()
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(start, root)
        self.root, self.inbox, self.model = root, root / "inbox", Model()
        self.archive, self.steps = Archive(root / "store", self.inbox), 0
        self.index()

    def teardown(self):
        self.archive.close()

    def some(self, index):
        return sorted(self.model.folder)[index % len(self.model.folder)]

    def write(self, name, audio, now):
        self.model.folder[name] = audio
        (self.inbox / name).write_bytes(audio.data())
        if now:
            self.index()

    @rule(name=names, tape=st.sampled_from(NEW + TAPES), end=st.sampled_from([12, END]), now=st.booleans())
    def add(self, name, tape, end, now):
        self.write(name, Audio(tape, 0, end), now)

    @rule(index=indices, name=names, now=st.booleans())
    def copy(self, index, name, now):
        self.write(name, self.model.folder[self.some(index)], now)

    @rule(
        index=indices, name=names, start=st.sampled_from(CUTS[:3]), length=st.sampled_from([6, 12]), now=st.booleans()
    )
    def excerpt(self, index, name, start, length, now):
        self.write(name, Audio(self.model.folder[self.some(index)].tape, start, start + length), now)

    @rule(index=indices, name=names, now=st.booleans())
    def rename(self, index, name, now):
        (self.inbox / (old := self.some(index))).rename(self.inbox / name)
        self.model.folder[name] = self.model.folder.pop(old)
        if now:
            self.index()

    @rule(first=indices, second=indices, now=st.booleans())
    def swap(self, first, second, now):
        a, b, folder = self.some(first), self.some(second), self.model.folder
        if a != b:
            for old, new in (a, ".aside"), (b, a), (".aside", b):
                (self.inbox / old).rename(self.inbox / new)
            folder[a], folder[b] = folder[b], folder[a]
        if now:
            self.index()

    @rule(index=indices, now=st.booleans())
    def retag(self, index, now):
        audio = self.model.folder[name := self.some(index)]
        self.write(name, Audio(audio.tape, audio.start, audio.end, audio.tag % 2 + 1), now)

    @rule(index=indices, now=st.booleans())
    def grow(self, index, now):
        audio = self.model.folder[name := self.some(index)]
        self.write(name, Audio(audio.tape, audio.start), now)

    @rule(index=indices, now=st.booleans())
    def truncate(self, index, now):
        self.write(name := self.some(index), self.model.folder[name].part(0, 6), now)

    @rule()
    def index(self):
        self.archive.take_in()
        self.model.read |= self.model.folder
        states = file_states(self.archive)
        assert {states[name] for name in self.model.folder} <= {"indexed", "duplicate", "forgotten"}
        # Nothing is withdrawn that nobody asked for.
        if not any(kind == "withdrawal" for kind, _ in self.model.consents.values()):
            assert "forgotten" not in states.values()
        assert {states[f"tape{number:02}.opus"] for number in range(6, 25)} == {"indexed"}

    @rule()
    def refresh(self):
        self.archive.refresh()

    def decided(self):
        return {row[0]: row for row in rows(self.archive, "decisions")}

    @rule(index=indices, term=st.booleans())
    def label(self, index, term):
        topic, text = self.archive.topics()[index % len(self.archive.topics())], f"label {self.steps}"
        self.archive.label(
            *(("term", topic.clips[index % len(topic.clips)].term) if term else ("topic", topic.id)), text
        )
        self.model.labels |= {number: text for number, row in self.decided().items() if row[3] == text}
        assert text in self.model.labels.values()

    def impose(self, kind, index, stretch):
        name, (start, end) = self.some(index), stretch or (None, None)
        before = self.decided()
        (self.archive.forget if kind == "withdrawal" else self.archive.restrict)(name, start=start, end=end)
        ids = [number for number, row in self.decided().items() if row[2] == kind and number not in before]
        if ids:  # else it repeats an earlier one
            self.model.consents[ids[0]] = kind, self.model.folder[name].part(*stretch or (0, END))

    @rule(index=indices, stretch=stretches)
    def forget(self, index, stretch):
        self.impose("withdrawal", index, stretch)

    @rule(index=indices, stretch=stretches)
    def restrict(self, index, stretch):
        self.impose("restriction", index, stretch)

    @precondition(lambda self: self.model.consents)
    @rule(index=indices)
    def undo(self, index):
        number = list(self.model.consents)[index % len(self.model.consents)]
        kind, name = self.model.consents[number][0], (before := self.decided())[number][5]
        announced = {each.file for each in self.archive.reach(kind, name, undo=True)}
        (self.archive.unforget if kind == "withdrawal" else self.archive.unrestrict)(name)
        lifted = before.keys() - self.decided().keys()
        assert number in lifted and {before[each][5] for each in lifted} <= announced
        for each in lifted:
            assert self.model.consents.pop(each)[0] == kind

    @rule()
    def backup(self):
        shutil.rmtree(self.root / "backup", ignore_errors=True)
        self.archive.backup(self.root / "backup")
        self.model.backup = dict(self.model.read), dict(self.model.labels)

    @precondition(lambda self: self.model.backup)
    @rule()
    def restore(self):
        self.archive.restore(self.root / "backup")
        self.model.read, self.model.labels = map(dict, self.model.backup)

    @invariant()
    def nothing_closed_is_heard_and_no_decision_is_lost(self):
        self.steps += 1
        for reader, kinds in (self.archive, {"withdrawal"}), (self.archive.public, {"withdrawal", "restriction"}):
            if closed := [audio for kind, audio in self.model.consents.values() if kind in kinds]:
                spans = {span for span in places(reader) if span[0] in self.model.read}
                heard = {(name, self.model.read[name].part(start, end)) for name, start, end in spans}
                assert not [(name, part, audio) for name, part in heard for audio in closed if part.touches(audio)]
        decided = self.decided()
        assert decided.keys() == self.model.consents.keys() | self.model.labels.keys()
        shown = {row[2] for row in rows(self.archive, "labels")} | {each.text for each in self.archive.unplaced()}
        assert shown >= set(self.model.labels.values())
        assert self.archive.check() == []


@pytest.mark.timeout(0 if "ZRSTREAM_SEQUENCES" in os.environ else 300)
def test_no_sequence_of_events_loses_a_decision_or_brings_back_closed_speech(store, tmp_path, monkeypatch):
    analyses = {}

    def analyse(model, path):
        """The real analysis, once for each content."""
        if (key := hashlib.sha256(path.read_bytes()).digest()) not in analyses:
            analyses[key] = reading.analyse(model, path)
        return analyses[key]

    monkeypatch.setattr("zrstream.index.archive.analyse", analyse)
    root = tmp_path.with_name(tmp_path.name + "-life")
    options = settings(
        max_examples=int(os.environ.get("ZRSTREAM_SEQUENCES", 2)),
        stateful_step_count=25,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    run_state_machine_as_test(lambda: Life(tmp_path, root), settings=options)
