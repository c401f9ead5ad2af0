"use strict";
// Making elements. Names and words only ever enter the page as text nodes or attribute values.

const $ = id => document.getElementById(id);
const present = children => children.flat(Infinity).filter(child => child);
const fill = (node, ...children) => (node.replaceChildren(...present(children)), node);

/** A tag such as "a.button.quiet". Names with a dash are attributes, or style variables; the rest are properties. */
function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split("."), node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("--")) node.style.setProperty(key, value);
    else if (key.includes("-") || key === "role") node.setAttribute(key, value);
    else node[key] = value;
  }
  return fill(node, children);
}

function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return fill(node, children);
}

const ICONS = {
  right: "M4 13l5 5L20 7",
  wrong: "M6 6l12 12M18 6L6 18",
  next: "M9 5l7 7-7 7",
  previous: "M15 5l-7 7 7 7",
  edit: "M4 20l1-5L16 4l4 4L9 19z",
  search: "M15 15l6 6M10 17a7 7 0 100-14 7 7 0 000 14z",
  microphone: "M9 6a3 3 0 016 0v5a3 3 0 01-6 0zM5 11a7 7 0 0014 0M12 18v3",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 018 0v3",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
};
const icon = name => svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
const button = (classes, onclick, ...children) => el(`button${classes}`, { type: "button", onclick }, children);
const note = (...children) => el("p.note", {}, children);
const heading = (...children) => el("h1", { tabIndex: -1 }, children);
const section = (title, ...children) => el("section", {}, el("h2", {}, title), children);
const text = words => el("bdi", {}, words);

/** A part that its view does not wait for. */
function late(meanwhile, contents) {
  const node = el("div", { ariaBusy: true }, meanwhile);
  contents.then(children => fill(node, children).ariaBusy = null);
  return node;
}

/** The focus returns to an element with the same key when the view is drawn again. */
const keyed = (key, node) => (node.dataset.key = key, node);
const labelled = (label, node) => (node.setAttribute("aria-label", label), node.title = label, node);

function clock(seconds, decimals = 0) {
  const total = +seconds.toFixed(decimals), minutes = Math.floor(total / 60);
  const rest = (total % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return minutes < 60 ? `${minutes}:${rest}` : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

const times = (start, end) => `${clock(start)}–${clock(end)}`;
const numeral = count => String(count).replace(/\B(?=(\d{3})+$)/g, ",");  // loading a locale would delay the first view
const plural = (count, noun) => `${numeral(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = share => share < 0.01 ? "Under 1%" : `${Math.round(share * 100)}%`;
const capitalised = words => words.charAt(0).toUpperCase() + words.slice(1);
const sentenceCase = words => capitalised(words) + (/[.?]$/.test(words) ? "" : ".");
const facts = (...parts) => present(parts).flatMap((part, n) => n ? [" · ", part] : [part]);

function duration(seconds) {
  if (seconds < 90) return plural(Math.round(seconds), "second");
  return seconds < 7200 ? plural(Math.round(seconds / 60), "minute") : plural(Math.round(seconds / 3600), "hour");
}

const query = parameters => new URLSearchParams(Object.entries(parameters).filter(([, value]) => value || value === 0)).toString();
const address = (view, parameters = {}) => [`#/${view}`, query(parameters)].filter(part => part).join("?");

const baseName = ({ file, channel }) => file.slice(file.lastIndexOf("/") + 1) + (channel ? ` (${channel})` : "");
const folderOf = ({ file }) => file.slice(0, file.lastIndexOf("/") + 1);
const breakable = name => name.split(/(?<=[/_-])/).map(part => [part, el("wbr")]);

/** Without its folder, and broken only between words. */
const fileName = place => el("bdi.file", { title: place.file }, breakable(baseName(place)));

/** What the machine guessed never looks like what a person wrote. */
const spelt = (words, guessed) => guessed ? el("bdi.guess", { title: "A guess" }, words, "?") : text(words);
const plainlySpelt = keyword => keyword.text + (keyword.guessed ? "?" : "");
