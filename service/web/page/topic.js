// One topic: its words, its recordings, and its corrections.

const TOPIC_RECORDINGS = 10;

function mergeButton(slot, id) {
  return archive.topics.length > 1 && opener(slot, ".quiet", "merge", "Merge…", () => {
    const other = el("select", { required: true }, el("option", { value: "" }, "Choose a topic"), topicOptions(null, id));
    const submit = () => correct({ kind: "merge", id, other: +other.value }, "The two topics are now one.");
    return { contents: field("It is the same subject as", other), verb: "Merge", submit };
  });
}

function splitButton(slot, id) {
  return opener(slot, ".quiet", "split", "Split…", () => ({
    contents: el("p", {}, "If this topic holds two subjects, its recordings can be parted by the words that they use."),
    verb: "Split in two",
    submit: () => correct({ kind: "split", id }, "The topic is now two. The other half is among the topics."),
  }));
}

const topicData = ({ id }) => Promise.all([ask("topic", { id }), ask("recordings", { topic: id, limit: TOPIC_RECORDINGS })]);

function topicView({ data: [topic, { total, entries }] }) {
  const { id, clips, keyword_clips: keywords = [] } = topic, slot = el("div");
  const row = (clip, n) => placeRow(clip, {
    word: el("a", { href: address("word", { id: clip.term }) }, wordOf(clip) || `Word ${n + 1}`),
    sought: clip.label || clip.spelling,
    actions: el("a.button.quiet", { href: address("word", { id: clip.term }) }, "Other places", icon("next")),
  });
  return [topicName(id), el("div", tint(id),
    el("header.titled", {},
      heading(text(topicName(id))),
      el("p.lead", {}, facts(topic.label && `Topic ${id}`, `${percent(topic.share)} of the speech`, plural(topic.recordings, "recording")))),
    caution(topic),
    el("div.row", {},
      playButton(".summary", clips.map(clipSound), "Play summary"),
      isCurator() && [nameButton(slot, "topic", topic), mergeButton(slot, id), splitButton(slot, id)]),
    slot,
    keywords.length > 0 && section("Keywords", el("ol.places", {}, keywords.map(row))),
    section("The summary’s words", clips.length ? el("ol.places", {}, clips.map(row)) : note("It has none that can be played.")),
    section("Recordings", recordingList(entries, false, id),
      total > TOPIC_RECORDINGS && el("p", {}, el("a", { href: address("recordings", { topic: id }) }, `All ${plural(total, "recording")}`))))];
}
