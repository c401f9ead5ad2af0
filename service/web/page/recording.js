// One recording: where it is being played, what is selected, and what can be done with that.

const SKIP_S = 10, MAX_SEARCH_S = 30;

/** The moment in hand and the selection, which the parts of the view share and the address keeps. */
class Cursor extends EventTarget {
  constructor(entry, { start, end }, signal) {
    super();
    this.entry = entry;
    this.at = this.within(+start || 0);
    this.selection = +end > this.at ? [this.at, this.within(+end)] : null;
    addEventListener("playback", () => this.follow(), { signal });
    if (this.isHeard && start === undefined) this.at = position();
  }

  within = seconds => Math.round(Math.max(0, Math.min(seconds, this.entry.seconds)) * 100) / 100;
  watch = listener => (this.addEventListener("move", listener), listener());
  changed = () => this.dispatchEvent(new Event("move"));

  get isHeard() {
    return !!playing?.sound.tape && playing.sound.file === this.entry.file && playing.sound.channel === (this.entry.channel ?? "");
  }

  get isPlaying() {
    return this.isHeard && !player.paused;
  }

  follow() {
    if (this.isHeard) this.at = position();
    this.changed();
  }

  moveTo(seconds, andPlay = this.isPlaying) {
    this.at = this.within(seconds);
    if (andPlay && this.at < this.entry.seconds) play([tapeSound(this.entry, this.at)]);
    else if (this.isHeard) stop();
    this.select(this.selection);
  }

  select(span) {
    this.selection = span && this.within(span[0]) < this.within(span[1]) ? span.map(this.within) : null;
    const [start, end] = this.selection ?? [this.within(this.at)];
    remember({ file: this.entry.file, channel: this.entry.channel, start, end });
    this.changed();
  }

  toggle() {
    if (this.isHeard) return pauseOrResume();
    this.moveTo(this.at < this.entry.seconds - 0.5 ? this.at : 0, true);
  }
}

function transport(cursor) {
  const main = keyed("tape", button(".play.summary", () => cursor.toggle())), time = el("time.clock");
  cursor.watch(() => {
    main.textContent = cursor.isPlaying ? "Pause" : "Play";
    main.classList.toggle("sounding", cursor.isPlaying);
    time.textContent = `${clock(cursor.at)} / ${clock(cursor.entry.seconds)}`;
  });
  const skip = (label, by, ...children) => labelled(label, button(".quiet", () => cursor.moveTo(cursor.at + by), children));
  return el("div.row", {}, main, skip("10 s back", -SKIP_S, icon("previous"), "10 s"), skip("10 s forward", SKIP_S, "10 s", icon("next")), time);
}

/** The selection can also be typed, as seconds or M:SS. */
function selectionRow(cursor) {
  const inputs = [0, 1].map(() => textInput("", { size: 8, dir: "ltr", placeholder: "0:00.0" })), actions = el("div.row");
  const seconds = input => input.value.trim().replace(",", ".").split(":").reduce((sum, part) => sum * 60 + +part, 0);
  let shown;
  for (const input of inputs) input.onchange = () => {
    const span = inputs.map(seconds);
    if (inputs.some(each => !each.value.trim())) return;
    if (!(span[0] < span[1] && span[0] < cursor.entry.seconds)) return complain(new Error("give two times in the recording, such as 1:05.5, the earlier first"));
    cursor.select(span);
    cursor.moveTo(span[0], false);
  };
  cursor.watch(() => {
    if (shown === (shown = String(cursor.selection))) return;
    inputs.forEach((input, n) => input.value = cursor.selection ? clock(cursor.selection[n], 2) : "");
    if (!cursor.selection) return fill(actions, el("span.note", {}, "Drag over the waveform, or type times, to select a word or a stretch."));
    const [start, end] = cursor.selection, place = spanOf({ ...cursor.entry, start, end });
    fill(actions,
      playButton(".quiet", [tapeSound(place, start, end)], "Play selection"),
      end - start <= MAX_SEARCH_S && el("a.button.quiet", { href: searchAddress({ like: [place] }) }, icon("search"), "Search for this"),
      button(".quiet", () => (cursor.select(null), inputs[0].focus()), "Clear"));
  });
  return el("div.row.selection", {}, field("From", inputs[0]), field("To", inputs[1]), actions);
}

function curatorRow(cursor) {
  const slot = el("div"), scope = el("span.note"), { file } = cursor.entry;
  const chosen = () => ({ file, start: cursor.selection?.[0], end: cursor.selection?.[1] });
  cursor.watch(() => {
    if (slot.chosen !== (slot.chosen = String(cursor.selection))) fill(slot);
    scope.textContent = cursor.selection ? "The selection:" : "The whole recording:";
  });
  const move = archive.topics.length > 0 && opener(slot, ".quiet", "move", "Move to a topic…", () => {
    const topic = el("select", { required: true }, el("option", { value: "" }, "Choose a topic"), topicOptions());
    return { contents: field("Its topic is", topic), verb: "Move", submit: () => correct({ kind: "assign", id: +topic.value, ...chosen() }, "It is moved.") };
  });
  return [el("div.row.curating", {}, scope, move, closeButton(slot, "restriction", chosen), closeButton(slot, "withdrawal", chosen)), slot];
}

function stretchList(cursor) {
  const { entry } = cursor, stretches = stretchesOf(entry);
  const when = ([start, end]) => live
    ? labelled(`Play ${times(start, end)}`, button(".play.bare.when", () => cursor.moveTo(start, true), times(start, end)))
    : el("time.when", {}, times(start, end));
  const rows = [
    ...stretches.map(stretch => [stretch[0], el("li", {}, when(stretch), topicLink(stretch[2]))]),
    ...entry.restricted.map(span => [span[0], el("li", {}, when(span), el("span.badge", {}, icon("lock"), "Restricted"))]),
    ...entry.closed.map(span => [span[0], el("li", {}, el("time.when", {}, times(...span)), el("span.note", {}, "Closed: it plays as silence"))]),
  ];
  return section("Topics", el("ol.stretches", {}, rows.sort(([one], [other]) => one - other).map(([, row]) => row)), !stretches.length && note("No clear topic."));
}

/** The reason alone, where it says as much. */
function stateOf({ state, reason }) {
  const name = STATES[state] ?? "";
  return capitalised(reason.startsWith(name.toLowerCase()) ? reason : [name, reason].filter(part => part).join(": "));
}

function recordingView({ parameters, signal, data: { entries } }) {
  const entry = entries.find(each => (each.channel ?? "") === (parameters.channel ?? "")) ?? entries[0], { file } = entry;
  const others = entries.filter(each => each !== entry).map(({ channel }) => el("a", { href: address("recording", { file, channel }) }, channel));
  const top = [
    el("h1.file-heading", { tabIndex: -1 }, fileName(entry)),
    el("p.lead", {}, facts(folderOf(entry) && text(breakable(folderOf(entry))), entry.seconds > 0 && duration(entry.seconds), entry.added && `added ${entry.added}`, others), " ", restrictedBadge(entry)),
    stateOf(entry) && el("p.caution", {}, stateOf(entry)),
  ];
  if (!entry.audible) return [baseName(entry), [top, isCurator() && el("p", {}, el("a", { href: address("archive") }, "The archive’s state and decisions"))]];
  const cursor = new Cursor(entry, parameters, signal);
  if (!live) return [baseName(entry), [top, timeline(entry), stretchList(cursor), note("A report holds only single words. The archive’s live page plays whole recordings.")]];
  return [baseName(entry), [
    top,
    el("div.deck", {}, waveform(cursor, signal), transport(cursor), selectionRow(cursor), isCurator() && curatorRow(cursor)),
    el("div.columns", {}, transcript(cursor), el("div", {}, stretchList(cursor), relatedSection(entry))),
  ]];
}
