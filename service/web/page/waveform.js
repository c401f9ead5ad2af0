// A recording's whole timeline, and the waveform of the part in hand. Only that part is ever decoded.

const WINDOW_S = innerWidth < 640 ? 10 : 30, PEAKS_A_SECOND = 50, DRAG_PX = 5, STEP_S = 5;

const windowAt = (seconds, entry) => Math.max(0, Math.min(Math.floor(seconds / WINDOW_S) * WINDOW_S, entry.seconds - WINDOW_S));
const shareAt = (event, node) => Math.max(0, Math.min(1, (event.clientX - node.getBoundingClientRect().left) / node.clientWidth));

function lay(node, variables) {
  for (const [name, value] of Object.entries(variables)) node.style.setProperty(name, value);
  return node;
}

function overviewStrip(cursor, shown) {
  const { entry } = cursor, head = el("span.head");
  const strip = keyed("strip", el("div.strip", { tabIndex: 0, role: "slider", "aria-label": "Place in the recording", "aria-valuemin": 0, "aria-valuemax": entry.seconds }, timeline(entry), shown, head));
  strip.onclick = event => cursor.moveTo(shareAt(event, strip) * entry.seconds, true);
  strip.onkeydown = event => {
    const by = { ArrowLeft: -STEP_S, ArrowRight: STEP_S, PageUp: entry.seconds / 10, PageDown: -entry.seconds / 10, Home: -Infinity, End: Infinity }[event.key];
    if (event.altKey || event.metaKey || !(by || event.key === " ")) return;
    event.preventDefault();
    by ? cursor.moveTo(cursor.at + by) : cursor.toggle();
  };
  cursor.watch(() => {
    lay(head, spanning(cursor.at, cursor.at, entry.seconds));
    Object.assign(strip, { ariaValueNow: Math.round(cursor.at), ariaValueText: clock(cursor.at) });
  });
  return strip;
}

/** In peaks across and 2 down, each stretch in its topic's colour. */
function waveShapes(entry, from, peaks) {
  const top = Math.max(0.02, ...peaks), stretches = stretchesOf(entry), paths = new Map();
  peaks.forEach((peak, n) => {
    const at = from + n / PEAKS_A_SECOND, id = stretches.find(([start, end]) => start <= at && at < end)?.[2];
    const height = Math.max(0.012, 0.95 * (peak / top) ** 0.7).toFixed(3);
    paths.set(id, `${paths.get(id) ?? ""}M${n} ${-height}h1v${2 * height}h-1z`);
  });
  return [...paths].map(([id, d]) => lay(svg("path", { d }), tint(id)));
}

function waveform(cursor, signal) {
  const { entry } = cursor, length = Math.min(WINDOW_S, entry.seconds);
  const picture = svg("svg", { viewBox: `0 -1 ${length * PEAKS_A_SECOND} 2`, preserveAspectRatio: "none" });
  const head = el("span.head"), selected = el("span.selected"), marks = el("div.marks"), shown = el("span.window"), ticks = el("div.ticks", { "aria-hidden": true });
  const trouble = el("p.caution", { hidden: true });
  const node = el("div.wave", { role: "img", "aria-label": "Waveform" }, picture, marks, selected, head);
  const local = (start, end) => spanning(start - from, end - from, length), timeAt = event => from + shareAt(event, node) * length;
  let from = null, drag = null;

  async function load(start) {
    fill(picture);
    lay(shown, spanning(start, start + length, entry.seconds));
    fill(ticks, [0, 1, 2, 3, 4].map(n => el("span", {}, clock(start + n * length / 5))));
    fill(marks, ["closed", "restricted"].map(kind => entry[kind].map(span => el(`span.${kind}`, local(...span)))));
    const { peaks } = await ask("waveform", spanOf({ ...entry, start, end: start + length }));
    if (start === from) fill(picture, waveShapes(entry, start, peaks));
    trouble.hidden = true;
  }

  const explain = error => fill(trouble, sentenceCase(error.message)).hidden = false;

  function show() {
    const at = cursor.isPlaying ? position() : cursor.at, span = drag?.span ?? cursor.selection;
    if (!drag && (from === null || at < from || at > from + length)) load(from = windowAt(at, entry)).catch(explain);
    lay(head, local(at, at));
    lay(Object.assign(selected, { hidden: !span }), span ? local(...span) : {});
  }

  node.onpointerdown = event => {
    if (event.button) return;
    node.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, at: timeAt(event) };
  };
  node.onpointermove = event => {
    if (drag && Math.abs(event.clientX - drag.x) > DRAG_PX) drag.span = [drag.at, timeAt(event)].sort((one, other) => one - other);
    if (drag) show();
  };
  node.onpointercancel = () => (drag = null, show());
  node.onpointerup = () => {
    if (!drag) return;
    const { at, span } = drag;
    drag = null;
    cursor.select(span);
    cursor.moveTo(span ? span[0] : at, !span);
  };
  let frame = 0;
  const glide = () => (show(), frame = cursor.isPlaying && !signal.aborted ? requestAnimationFrame(glide) : 0);
  cursor.watch(() => frame || glide());
  return [overviewStrip(cursor, shown), node, ticks, trouble];
}
