// The first view: every topic, under its collection and its broad topic.

const RECENT = 5, CARD_KEYWORDS = 6;

const topicAddress = id => address("topic", { id });
const hintedName = id => facts(text(topicName(id)), ...hintsOf(id).map(word => spelt(word.text, word.guessed)));
const topicLink = id => el("a.topic-link", { href: topicAddress(id), ...tint(id) }, hintedName(id));
const CAUTIONS = {
  "one voice": "Rests on one voice: it may be a speaker, and not a subject.",
  "one recording": "Rests on one recording: it may be an occasion, and not a subject.",
};
const caution = ({ rests_on }) => rests_on && el("p.caution", {}, CAUTIONS[rests_on]);

/** Its keywords, to be played; or, while nothing is spelt, its words by number. */
function keywordList({ keywords, keyword_clips: said, clips }) {
  const chips = keywords.slice(0, CARD_KEYWORDS).map((word, n) => playButton(".chip", [clipSound(said[n])], spelt(word.text, word.guessed)));
  const dots = () => clips.map((clip, n) => labelled(`Play word ${n + 1}`, playButton(".dot", [clipSound(clip)], `${n + 1}`)));
  return el("div.keywords", {}, chips.length ? chips : dots());
}

function topicCard(topic, level) {
  return el("article.topic", tint(topic.id),
    el(`h${level}`, {}, el("a", { href: topicAddress(topic.id) }, text(topicName(topic.id)), icon("next"))),
    note(facts(`${percent(topic.share)} of the speech`, el("a", { href: address("recordings", { topic: topic.id }) }, plural(topic.recordings, "recording")))),
    keywordList(topic),
    caution(topic),
    playButton(".summary", topic.clips.map(clipSound), "Play summary"));
}

const GROUPS = [["collection", "collections", "Collection"], ["broad", "broad_topics", "Broad topic"]];

/** A group gets a heading if it has a name, or is one of several. */
function grouped(members, kinds = GROUPS, level = 2) {
  if (!kinds.length) return members.length > 0 && el("div.cards", {}, members.map(topic => topicCard(topic, level)));
  const [[kind, key, noun], ...finer] = kinds, all = archive[key] ?? [];
  const groups = all.filter(group => all.length > 1 || group.label).map(group => {
    const own = members.filter(topic => group.topics.includes(topic.id)), slot = el("div");
    return own.length > 0 && el("section.group", {},
      el("div.row", {},
        el(`h${level}`, {}, text(group.label || `${noun} ${group.id}`)),
        el("span.note", {}, facts(plural(own.length, "topic"), `${percent(group.share)} of the speech`)),
        isCurator() && nameButton(slot, kind, group, noun.toLowerCase())),
      slot, grouped(own, finer, level + 1));
  });
  return [groups, grouped(members.filter(topic => !groups.length || !topic[kind]), finer, level)];
}

/** The topics do not wait for it. */
function recentSection() {
  const links = el("p", {}, el("a", { href: address("recordings") }, "All recordings"), " · ", el("a", { href: address("map") }, "How the topics have grown"));
  const list = ask("recordings", { newest: true, limit: RECENT }).then(({ entries }) => recordingList(entries, true), error => void complain(error));
  return section("Recently added", late(null, list), links);
}

function topicsView() {
  const guesses = archive.topics.some(topic => topic.keywords.some(word => word.guessed));
  return ["Topics", [
    heading("Topics"),
    el("p.lead", {}, facts(plural(archive.topics.length, "topic"), plural(archive.recordings, "recording"), duration(archive.seconds), archive.date)),
    el("div.shares", { "aria-hidden": true }, archive.topics.map(({ id, share }) => el("span", { ...tint(id), "--share": share, title: topicName(id) }))),
    note(archive.empty || ["Found from the sound alone. A summary plays words that are typical of its topic.",
      guesses && [" A spelling ", spelt("like this", true), " is the computer’s guess."]]),
    grouped(archive.topics),
    archive.recordings > 0 && recentSection(),
  ]];
}
