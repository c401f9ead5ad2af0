// Asking the archive: a server, or the data that a report holds.

const report = JSON.parse($("data").textContent), live = !report;
const PALETTE = `#1f63a8 #b0470f #1b7548 #873d9c #836300 #ad2853 #0a717c #5458bd #5f6b10 #7a4f35
  #b8208a #23407a #c22f2f #4d6675 #277a14 #5d2a82 #7d1f35 #0870b8 #14524a #8a5a78`.split(/\s+/);
let archive = null, topics = new Map();

const isCurator = () => archive.role === "curator";

async function request(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch {
    throw new Error("the server does not answer. Is it running, and is this device connected?");
  }
  if (response.ok) return response;
  const { error, now } = await response.json().catch(() => ({ error: `the server failed (${response.status})` }));
  throw Object.assign(new Error(error), { status: response.status, now });
}

const post = (path, body) => request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
const send = async (path, body) => (await post(path, body)).json();
const ask = async (path, parameters = {}) => live ? (await request(`${path}?${query(parameters)}`)).json() : REPORTED[path](parameters);

const folded = name => name.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "");

function reported(found, what) {
  if (!found) throw new Error(`this report has no such ${what}`);
  return found;
}

const REPORTED = {
  overview: () => report,
  map: () => report.map,
  topic: ({ id }) => reported(report.topics.find(topic => topic.id === +id), "topic"),
  term: ({ id }) => reported(report.terms[+id], "word"),
  recording({ file }) {
    const entries = report.shelf.filter(entry => entry.file === file);
    return reported(entries.length && { entries }, "recording");
  },
  recordings({ name, topic, newest, offset = 0, limit }) {
    const wanted = folded((name ?? "").trim()), onTopic = entry => entry.state !== "duplicate" && entry.stretches.some(([, , id]) => id === +topic);
    const found = report.shelf.filter(entry => folded(entry.file).includes(wanted) && (!topic || onTopic(entry)));
    if (newest) found.sort((one, other) => other.added.localeCompare(one.added));
    return { total: found.length, entries: found.slice(offset, offset + limit) };
  },
};

function know(overview) {
  const ids = overview.topics.map(topic => topic.id).sort((one, other) => one - other);
  const colour = rank => PALETTE[rank % PALETTE.length];
  if (live && archive && archive.versions.consents !== overview.versions.consents) dropBuffered();
  archive = overview;
  topics = new Map(overview.topics.map(topic => [topic.id, { ...topic, colour: colour(ids.indexOf(topic.id)) }]));
}

const colourOf = id => topics.get(id)?.colour ?? "#6b665c";
const tint = id => ({ "--colour": colourOf(id) });

/** Two topics with one name are told apart by their numbers. */
function topicName(id) {
  const label = topics.get(id)?.label, key = name => name.toLowerCase().normalize("NFC");
  if (!label) return `Topic ${id}`;
  return archive.topics.some(other => other.id !== id && key(other.label) === key(label)) ? `${label} (topic ${id})` : label;
}

/** For a list of topics to choose from. */
function topicOptions(chosen, except) {
  return archive.topics.filter(topic => topic.id !== except).map(({ id, label, keywords = [] }) => {
    const hint = label ? [] : keywords.slice(0, 2).map(word => word.text + (word.guessed ? "?" : ""));
    return el("option", { value: id, selected: id === chosen }, [topicName(id), ...hint].join(" · "));
  });
}
