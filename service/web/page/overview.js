// What every view knows of the archive: who is looking, and each topic's name and colour.

const PALETTE = `#1f63a8 #b0470f #1b7548 #873d9c #836300 #ad2853 #0a717c #5458bd #5f6b10 #7a4f35
  #b8208a #23407a #c22f2f #4d6675 #277a14 #5d2a82 #7d1f35 #0870b8 #14524a #8a5a78`.split(/\s+/);
const HINTS = 2;
let archive = null, topics = new Map();

const isCurator = () => archive.role === "curator";

/** A topic's colour follows from its id, so that it outlasts a correction; but none is used twice while others are free. */
function coloursOf(ids) {
  const taken = new Set();
  return new Map(ids.sort((one, other) => one - other).map(id => {
    let n = (id - 1) % PALETTE.length;
    if (taken.size === PALETTE.length) taken.clear();
    while (taken.has(n)) n = (n + 1) % PALETTE.length;
    taken.add(n);
    return [id, PALETTE[n]];
  }));
}

function know(overview) {
  const colours = coloursOf(overview.topics.map(topic => topic.id));
  if (live) heedConsents(overview.versions.consents);
  archive = overview;
  topics = new Map(overview.topics.map(topic => [topic.id, { ...topic, colour: colours.get(topic.id) }]));
}

const colourOf = id => topics.get(id)?.colour ?? "#6b665c";
const tint = id => ({ "--colour": colourOf(id) });

/** Two topics with one name are told apart by their numbers. */
function topicName(id) {
  const label = topics.get(id)?.label, key = name => name.toLowerCase().normalize("NFC");
  if (!label) return `Topic ${id}`;
  return archive.topics.some(other => other.id !== id && key(other.label) === key(label)) ? `${label} (topic ${id})` : label;
}

/** The first keywords of a topic that has no name: a number alone says nothing. */
const hintsOf = id => topics.get(id)?.label ? [] : topics.get(id)?.keywords.slice(0, HINTS) ?? [];
const topicTitle = id => [topicName(id), ...hintsOf(id).map(plainlySpelt)].join(" · ");

/** For a list of topics to choose from. */
const topicOptions = (chosen, except) => archive.topics.filter(({ id }) => id !== except).map(({ id }) => el("option", { value: id, selected: id === chosen }, topicTitle(id)));
