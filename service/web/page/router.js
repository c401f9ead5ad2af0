// Each view has an address, and is drawn from that alone: so Back, reload and a shared link all work.

// What draws each, and what fetches its data beside the overview.
const VIEWS = {
  "": [topicsView], topic: [topicView, topicData], word: [wordView, wordData], map: [mapView, () => ask("map")],
  recordings: [recordingsView], recording: [recordingView, ({ file }) => ask("recording", { file })],
  ...live && { search: [searchView, searchData], archive: [archiveView, archiveData] },
};
const PARENTS = { topic: "", word: "", recording: "recordings" };
let leaving = new AbortController(), lostFocus = null;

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
    const [show, fetchData] = Object.hasOwn(VIEWS, view) ? VIEWS[view] : [];
    const asking = ask("overview"), fetching = fetchData?.(parameters);
    fetching?.catch(() => null);  // its failure is told after the overview's
    const overview = await asking;
    if (signal.aborted) return false;
    know(overview);
    showHeader(view);
    if (!show) throw new Error("there is nothing at this address");
    const data = await fetching;
    if (signal.aborted) return false;
    [title, contents] = await show({ parameters, signal, data });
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

let scrolling;
history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(() => $("main").ariaBusy || history.replaceState({ top: scrollY }, ""), 150);
});
addEventListener("click", () => history.replaceState({ top: scrollY }, ""), true);
addEventListener("hashchange", arrive);
arrive().then(() => live && setTimeout(pulse, PULSE_MS));
