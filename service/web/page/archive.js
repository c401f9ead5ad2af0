// For curators: what the archive is doing, which files failed, and what people have decided.

const DECISIONS = 20, STATUS_MS = 3000;

function figures(status) {
  const { files, backlog, eta_s: left, running, paused, waiting } = status;
  const all = Object.values(files).reduce((sum, count) => sum + count, 0), gigabytes = bytes => `${(bytes / 1e9).toFixed(bytes < 1e10 ? 1 : 0)} GB`;
  const doing = paused ? `Paused: ${paused}` : waiting || (!running ? "new recordings are not being taken in: “zrstream watch” is not running"
    : backlog ? `reading ${plural(backlog, "file")}${left ? `, with about ${duration(left)} to go` : ""}` : "up to date, and watching for new recordings");
  const tile = (value, name) => el("div", {}, el("dt", {}, name), el("dd", {}, numeral(value)));
  return [
    el("p.lead", {}, sentenceCase(doing)),
    backlog > 0 && el("progress", { max: all, value: all - backlog, "aria-label": "Files read" }),
    el("dl.figures", {},
      tile(files.indexed, "Recordings"), tile(duration(status.speech_hours * 3600), "Speech"), tile(backlog, "Waiting"), tile(files.failed, STATES.failed),
      ["duplicate", "no_speech", "missing", "forgotten"].map(state => files[state] > 0 && tile(files[state], STATES[state])),
      tile(gigabytes(status.disk_free_bytes), "Free on the disk")),
    status.refreshed && note(`The topics were found ${duration(status.topics_age_s)} ago${status.topics_stale ? ", and the archive has changed since" : ""}.`),
  ];
}

function failureRow([file, reason]) {
  const again = () => change(() => send("retry", { file }), "It is waiting to be read again.");
  return el("li.place", {}, el("div.said", {}, el("p", {}, text(breakable(file))), note(sentenceCase(reason))), el("div.actions", {}, button(".quiet", again, "Try again")));
}

function undoButton(slot, { id, kind, text: was }) {
  if (kind in CLOSINGS) {
    return opener(slot, ".quiet", `lift ${id}`, "Lift…", async () => ({
      contents: [el("p", {}, "This will be let in again:"), reachList((await send("lift", { id })).reach)],
      verb: "Lift",
      submit: () => change(() => send("lift", { id, trial: false }), CLOSINGS[kind].lifted),
    }));
  }
  const takeBack = () => ["merge", "split", "assign"].includes(kind) ? undoCorrection({ id }) : send("undo", { id, was });
  const contents = el("p", {}, kind === "transcript" ? "All of its sentences will be dropped. Its file is not touched." : "Take this decision back?");
  return opener(slot, ".quiet", `undo ${id}`, "Undo…", () => ({ contents, verb: "Undo", submit: () => change(takeBack, UNDONE) }));
}

function decisionRow(decision) {
  const { kind, text: words, place, file, start, end, time } = decision, slot = el("div.slot");
  const where = file && el("a", { href: placeAddress({ file, start, end }) }, fileName(decision), start !== "" && ` ${clock(start)}`);
  return el("li.place", {},
    el("div.said", {},
      el("p", {}, el("b", {}, capitalised(kind)), words && [": ", text(words)]),
      note(facts(new Date(time * 1000).toLocaleString(), place, where))),
    el("div.actions", {}, undoButton(slot, decision)), slot);
}

const archiveData = ({ shown }) => Promise.all([ask("status"), ask("decisions", { limit: Math.min(+shown || DECISIONS, REQUEST_ROWS) })]);

function archiveView({ parameters, signal, data: [status, { total, decisions }] }) {
  const state = el("div", {}, figures(status)), { failures, files } = status;
  const timer = setInterval(() => signal.aborted ? clearInterval(timer) : ask("status").then(now => fill(state, figures(now)), () => null), STATUS_MS);
  return ["Archive", [
    heading("Archive"), state,
    failures.length > 0 && section("Files that could not be read",
      failures.length < files.failed && note(`Showing ${failures.length} of ${plural(files.failed, "file")}`), el("ol.places", {}, failures.map(failureRow))),
    section("Decisions",
      note(total ? "What people have named, written, corrected, restricted or withdrawn; the latest first." : "Nobody has named or corrected anything yet."),
      el("ol.places.paged", {}, decisions.map(decisionRow)), moreButton(decisions.length, Math.min(total, REQUEST_ROWS), DECISIONS, parameters)),
  ]];
}
