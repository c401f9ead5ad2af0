// Each view has an address, and is drawn from that alone: so Back, reload and a shared link all work.

const VIEWS = { "": topicsView, topic: topicView, word: wordView, recordings: recordingsView, recording: recordingView, map: mapView, ...live && { search: searchView, archive: archiveView } };
const PARENTS = { topic: "", word: "", recording: "recordings" };
const PULSE_MS = 3000;
let leaving = new AbortController(), changing = 0, lostFocus = null;

function here() {
  const [, view, parameters] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  return [view, Object.fromEntries(new URLSearchParams(parameters))];
}

/** Keeps a view's state in its address, without a step for Back. */
const remember = parameters => history.replaceState(history.state, "", address(here()[0], parameters));

function showHeader(view) {
  const link = ([to, name]) => el("a", { href: address(to), ...to === (PARENTS[view] ?? view) && { "aria-current": "page" } }, name);
  fill($("nav"), [["", "Topics"], ["recordings", "Recordings"], live && ["search", "Search"], ["map", "Map"], isCurator() && ["archive", "Archive"]].filter(each => each).map(link));
  $("home").textContent = archive.title;
  Object.assign($("role"), { textContent: "Curator", hidden: !isCurator() });
  $("top").hidden = false;
}

function troubleView(error) {
  if (error.status !== 401) return ["Not shown", [heading("This cannot be shown"), el("p.caution", {}, sentenceCase(error.message)), el("p", {}, el("a", { href: address("") }, "Go to the topics"))]];
  stop();
  notify();
  archive = null;
  $("top").hidden = true;
  fill($("home"));
  return ["Private", el("div.private", {}, icon("lock"), heading("This archive is private"),
    el("p", {}, here()[0] === "refused" ? "That link no longer works, or was not copied whole. Ask the archive’s curator for a new one." : "Open the link that its curator gave you. After that, this address works in this browser."))];
}

/** Gives false if a later drawing has overtaken it. */
async function draw() {
  leaving.abort();
  const { signal } = leaving = new AbortController(), [view, parameters] = here();
  let title, contents;
  $("main").ariaBusy = true;
  try {
    if (view === "refused") throw { status: 401 };
    know(await ask("overview"));
    if (signal.aborted) return false;
    showHeader(view);
    if (!Object.hasOwn(VIEWS, view)) throw new Error("there is nothing at this address");
    [title, contents] = await VIEWS[view](parameters, signal);
  } catch (error) {
    if (signal.aborted) return false;
    [title, contents] = troubleView(error);
  }
  if (signal.aborted) return false;
  fill($("main"), contents).ariaBusy = null;
  document.title = facts(title, archive?.title).join("");
  showPlayer();
  return true;
}

/** For parts of a view that come late. */
function regainFocus() {
  if (document.activeElement.matches("body, h1")) [...document.querySelectorAll("[data-key]")].find(node => node.dataset.key === lostFocus)?.focus({ preventScroll: true });
}

/** The same view, with its scroll and its focus kept, unless `focus` selects another element. */
async function redraw({ parameters, focus } = {}) {
  const active = document.activeElement, top = scrollY;
  lostFocus = active.closest("[data-returns]")?.dataset.returns ?? active.dataset.key;
  if (parameters) remember(parameters);
  if (!await draw()) return;
  scrollTo(0, top);
  document.querySelector("h1").focus({ preventScroll: true });
  focus ? document.querySelector(focus)?.focus() : regainFocus();
}

async function arrive() {
  const top = history.state?.top ?? 0;
  lostFocus = null;
  if (!changing) notify();
  if (!await draw()) return;
  scrollTo(0, top);
  (here()[0] === "search" && !location.hash.includes("?") && document.querySelector("main input") || document.querySelector("h1")).focus({ preventScroll: true });
}

/** What was withdrawn or restricted, or a revoked link, takes effect at once. Other changes are offered. */
async function pulse() {
  const known = archive?.versions, now = known && !changing && await ask("versions").catch(error => error.status === 401 && {});
  if (now && !changing && known === archive?.versions) {
    const writing = now.shown && document.querySelector("form.panel");  // what is being typed is not thrown away
    if (now.consents !== known.consents && !writing) await redraw();
    else if (now.consents !== known.consents) stop();
    else if (now.shown !== known.shown && !$("notice").firstChild) {
      notify("The archive has changed.", button("", () => (notify(), redraw()), "Show"));
      known.shown = now.shown;
    }
  }
  setTimeout(pulse, PULSE_MS);
}

let scrolling;
history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(() => $("main").ariaBusy || history.replaceState({ top: scrollY }, ""), 150);
});
addEventListener("click", () => history.replaceState({ top: scrollY }, ""), true);
addEventListener("hashchange", arrive);
arrive().then(() => live && pulse());
