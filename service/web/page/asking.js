// Asking the archive: a server, or the data that a report holds.

const report = JSON.parse($("data").textContent), live = !report;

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
