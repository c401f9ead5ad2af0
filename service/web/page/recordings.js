// Lists of recordings. Only so many are ever in the page.

const PAGE_ROWS = 50, REQUEST_ROWS = 1000, TYPING_MS = 200, PAUSE_S = 30;
const STATES = { duplicate: "A copy", no_speech: "No speech", failed: "Could not be read", missing: "Missing", forgotten: "Withdrawn", queued: "Waiting" };

const spanning = (start, end, seconds) => ({ "--from": `${100 * start / seconds}%`, "--size": `${100 * (end - start) / seconds}%` });
const restrictedBadge = ({ restricted }) => restricted.length > 0 && el("span.badge", {}, icon("lock"), "Restricted");

/** Neighbours on one topic are one stretch, unless a long gap or something closed lies between them. */
function stretchesOf({ stretches, closed }) {
  return stretches.reduce((joined, [start, end, id]) => {
    const last = joined.at(-1), parted = last && (start - last[1] > PAUSE_S || closed.some(([from, to]) => from < start && last[1] < to));
    if (last?.[2] === id && !parted) last[1] = end;
    else joined.push([start, end, id]);
    return joined;
  }, []);
}

function timeline(entry) {
  const part = (title, start, end) => ({ title: `${title}, ${times(start, end)}`, ...spanning(start, end, entry.seconds) });
  return el("span.timeline", {},
    !entry.stretches.length && "No clear topic",
    stretchesOf(entry).map(([start, end, id]) => el("span", { ...part(topicTitle(id), start, end), ...tint(id) }, hintedName(id))),
    entry.closed.map(span => el("span.closed", part("Closed", ...span))),
    entry.restricted.map(span => el("span.restricted", part("Restricted", ...span))));
}

/** With a `topic`, each opens where that starts. */
function recordingList(entries, dated, topic) {
  return el("ol.recordings.paged", {}, entries.map(entry => {
    const { file, channel, state, reason, seconds, stretches } = entry, start = stretches.find(([, , id]) => id === topic)?.[0];
    const about = facts(dated && entry.added, STATES[state], folderOf(entry) && text(folderOf(entry)));
    return el("li", {}, el("a.recording", { href: address("recording", { file, channel, start }) },
      el("span.name", {}, fileName(entry), restrictedBadge(entry), about.length > 0 && el("span.note.about", {}, about)),
      entry.audible ? timeline(entry) : el("span.note.reason", {}, reason),
      el("time", {}, seconds > 0 && clock(seconds)),
      icon("next")));
  }));
}

async function recordingsView({ parameters }) {
  const results = el("div"), count = el("p.note.count", { role: "status" });
  const name = textInput(parameters.name ?? "", { type: "search" });
  const topic = el("select", {}, el("option", { value: "" }, "All topics"), topicOptions(+parameters.topic));
  const order = el("select", {}, el("option", { value: "" }, "By name"), el("option", { value: "true", selected: !!parameters.newest }, "Newest first"));
  const chosen = () => ({ name: name.value, topic: topic.value, newest: order.value });
  let asked = 0, timer;

  async function list(filters, shown) {
    const turn = ++asked, entries = [];
    let total = shown;
    for (let offset = 0; offset < Math.min(shown, total); offset += REQUEST_ROWS) {
      const part = await ask("recordings", { ...filters, offset, limit: Math.min(REQUEST_ROWS, shown - offset) });
      total = part.total;
      entries.push(...part.entries);
    }
    if (turn !== asked) return;
    count.textContent = (shown < total ? `Showing ${numeral(shown)} of ` : "") + plural(total, "recording");
    fill(results, recordingList(entries, !!filters.newest, +filters.topic), moreButton(shown, total, PAGE_ROWS, filters),
      !total && !isCurator() && note("Files that could not be read, or hold no speech, are listed only for curators."));
  }

  name.oninput = () => {
    remember(chosen());
    clearTimeout(timer);
    timer = setTimeout(() => list(chosen(), PAGE_ROWS).catch(complain), TYPING_MS);
  };
  topic.onchange = order.onchange = () => {
    history.pushState(null, "", address("recordings", chosen()));
    redraw();
  };
  await list(chosen(), +parameters.shown || PAGE_ROWS);
  return ["Recordings", [
    heading("Recordings"),
    el("div.row.filters", {}, field("Name", keyed("name", name)), field("Topic", keyed("topic", topic)), field("Order", keyed("order", order))),
    count, results,
  ]];
}
