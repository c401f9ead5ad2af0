"use strict";
// Names and labels only ever enter the page as text nodes or attribute values.
const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const PAGE = 50, GAP_MS = 250;
const PALETTE = ["#2166ac", "#b8480f", "#1b7a4b", "#8a3fa0", "#8c6a00", "#b02a55", "#0b7580", "#5b5fc7", "#6b7212", "#7a4f35"];

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(child => child));
  return node;
}

function clock(seconds, decimals = 0) {
  const total = +seconds.toFixed(decimals), minutes = Math.floor(total / 60);
  const rest = (total % 60).toFixed(decimals).padStart(decimals ? 4 : 2, "0");
  return minutes < 60 ? `${minutes}:${rest}` : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const topics = new Map(data.topics.map((topic, rank) => [topic.id, { ...topic, rank }]));
const topicName = id => topics.get(id)?.label || `Topic ${id}`;
const collectionName = id => Object.keys(data.collections ?? {}).length > 1 && `${data.collections[id] || `Collection ${id}`} · `;

function coloured(node, id) {
  const rank = topics.get(id)?.rank ?? 0;
  node.style.setProperty("--colour", PALETTE[rank] ?? `hsl(${rank * 137.5} 55% 33%)`);
  return node;
}

// Playing

const player = $("player");
let playing = null;

function stop() {
  player.pause();
  clearTimeout(playing?.timer);
  playing = null;
  $("now").textContent = "";
  for (const button of document.querySelectorAll(".playing")) mark(button, false);
}

function mark(button, on) {
  button.classList.toggle("playing", on);
  button.setAttribute("aria-pressed", on);
}

function toggle(button, queue) {
  const again = playing?.button === button;
  stop();
  if (again) return;
  playing = { button, queue: queue.filter(({ clip }) => clip.audio) };
  next();
}

function next() {
  if (playing.row) mark(playing.row, false);
  if (!playing.queue.length) return stop();
  const { clip, button } = playing.queue.shift();
  mark(playing.button, true);
  mark(playing.row = button, true);
  $("now").textContent = `Playing ${clip.file} at ${clock(clip.start, 1)}`;
  player.src = clip.audio;
  player.play().catch(error => {
    if (error.name === "AbortError") return;
    stop();
    $("now").textContent = "This clip cannot be played. Is the folder “clips” beside this page?";
  });
}

player.onended = () => playing && (playing.timer = setTimeout(next, GAP_MS));
addEventListener("keydown", event => event.key === "Escape" && stop());

function clipList(clips, playAll, extra = () => null) {
  const queue = clips.map(clip => {
    const source = element("span", { dir: "auto" }, clip.label && element("b", {}, clip.label), clip.file, clip.channel && ` (${clip.channel})`, !clip.audio && " (no audio)");
    const button = element("button", { className: "clip", disabled: !clip.audio }, source, element("time", {}, clock(clip.start, 1)));
    button.onclick = () => toggle(button, [{ clip, button }]);
    mark(button, false);
    return { clip, button };
  });
  const all = element("button", { className: "summary", disabled: !clips.some(clip => clip.audio) }, playAll);
  all.onclick = () => toggle(all, queue);
  mark(all, false);
  return [all, element("ol", {}, ...queue.map(({ clip, button }) => element("li", {}, button, extra(clip))))];
}

// Topics and terms

function topicCard(topic) {
  const elsewhere = clip => clip.others.length && element("button", {
    className: "elsewhere", ariaLabel: `Where else the word at ${clock(clip.start, 1)} in ${clip.file} is said`,
    onclick: () => showTerm(clip, topic.id),
  }, "more");
  const share = topic.share < 0.01 ? "Under 1%" : `${Math.round(topic.share * 100)}%`;
  return coloured(element("section", { className: "topic" },
    element("h3", { dir: "auto" }, topicName(topic.id)),
    element("p", { className: "note" }, collectionName(topic.collection), topic.label && `Topic ${topic.id} · `, `${share} of the speech`),
    topic.rests_on && element("p", { className: "note caution" }, `Rests on ${topic.rests_on}`),
    ...clipList(topic.clips, "Play summary", elsewhere),
    element("button", { className: "link", onclick: () => showRecordingsOf(topic.id) }, `Show its ${plural(topic.recordings, "recording")}`),
  ), topic.id);
}

function showTerm(clip, topic) {
  stop();
  $("term-title").textContent = clip.label ? `${clip.label} (term ${clip.term})` : `Term ${clip.term}`;
  const [all, list] = clipList([clip, ...clip.others].map(each => ({ ...each, label: "" })), "Play all");
  all.style.width = "100%";
  $("term-body").replaceChildren(
    element("p", { className: "note" }, "This clip, and other places where the same thing seems to be said."), all, list,
    element("h4", {}, "Why the first two are linked"),
    element("p", { className: "note" }, "The first runs across and the second runs down. Dark cells sound alike, and the line is their alignment."),
    clip.plot ? drawDotplot(clip.plot) : "");
  coloured($("term"), topic).showModal();
}

function drawDotplot({ width, cells, path }) {
  const values = atob(cells), size = 10;
  const canvas = element("canvas", { width: width * size, height: values.length / width * size, role: "img", ariaLabel: "Dotplot of the two clips" });
  const pen = canvas.getContext("2d");
  for (let n = 0; n < values.length; n++) {
    pen.fillStyle = `hsl(215 45% ${99 - 88 * values.charCodeAt(n) / 255}%)`;
    pen.fillRect(n % width * size, Math.floor(n / width) * size, size, size);
  }
  Object.assign(pen, { strokeStyle: "#ff9d2e", lineWidth: 3, lineJoin: "round" });
  path.forEach((column, row) => pen.lineTo((column + 0.5) * size, (row + 0.5) * size));
  pen.stroke();
  return canvas;
}

$("term").onclose = stop;

// Recordings: only a page of them is ever in the document.

const folded = text => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const keys = data.recordings.map(([name]) => folded(name));
let matching = [];

function recordingRow([name, seconds, stretches]) {
  const bar = element("span", { className: "timeline" }, ...stretches.map(([start, end, id]) => {
    const part = element("span", { title: `${topicName(id)}, ${clock(start)}–${clock(end)}` }, topicName(id));
    Object.assign(part.style, { left: `${100 * start / seconds}%`, width: `${100 * (end - start) / seconds}%` });
    return coloured(part, id);
  }));
  const lines = stretches.map(([start, end, id]) => element("li", {},
    coloured(element("span", { className: "swatch" }), id), element("time", {}, `${clock(start)}–${clock(end)}`), element("bdi", {}, topicName(id))));
  return element("details", { className: "recording" },
    element("summary", {}, element("span", { dir: "auto" }, name), bar, element("time", {}, clock(seconds))),
    element("ol", {}, ...(lines.length ? lines : [element("li", { className: "note" }, "No topic")])));
}

function showMore() {
  const shown = $("recordings").childElementCount;
  $("recordings").append(...matching.slice(shown, shown + PAGE).map(recordingRow));
  $("more").hidden = shown + PAGE >= matching.length;
}

function filter() {
  const text = folded($("name-filter").value.trim()), id = +$("topic-filter").value;
  matching = data.recordings.filter(([, , stretches], n) => keys[n].includes(text) && (!id || stretches.some(stretch => stretch[2] === id)));
  $("count").textContent = plural(matching.length, "recording");
  $("recordings").replaceChildren();
  showMore();
}

function showRecordingsOf(id) {
  $("name-filter").value = "";
  $("topic-filter").value = id;
  filter();
  $("recordings-heading").scrollIntoView();
  $("recordings-heading").focus();
}

const minutes = data.recordings.reduce((sum, [, seconds]) => sum + seconds, 0) / 60;
const length = minutes < 120 ? plural(Math.round(minutes), "minute") : plural(Math.round(minutes / 60), "hour");
document.title = $("title").textContent = `Topics in ${data.title}`;
$("facts").textContent = [plural(data.topics.length, "topic"), plural(data.recordings.length, "recording"), length, data.date].join(" · ");
if (!data.topics.length) $("about").textContent = data.empty;
for (const topic of data.topics) {
  const share = coloured(element("span", { title: topicName(topic.id) }), topic.id);
  share.style.flex = `${topic.share} 1 0`;
  $("shares").append(share);
  $("topics").append(topicCard(topic));
  $("topic-filter").append(element("option", { value: topic.id }, topicName(topic.id)));
}
$("name-filter").oninput = $("topic-filter").onchange = filter;
$("more").onclick = showMore;
filter();
