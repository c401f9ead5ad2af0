// Finding a word: typed, selected in a recording, or said. Marking a hit right or wrong improves the list.

const HITS = 20, MOST_HITS = 200;

const packed = places => places?.length > 0 && JSON.stringify(places.map(({ file, start, end, channel }) => [file, start, end, channel ?? ""]));
const searchParameters = ({ like, unlike, ...rest }) => ({ ...rest, like: packed(like), unlike: packed(unlike) });
const searchAddress = search => address("search", searchParameters(search));

function unpacked(places = "[]") {
  try {
    return JSON.parse(places).map(([file, start, end, channel]) => ({ file, start, end, channel }));
  } catch {
    throw new Error("this address was not copied whole");
  }
}

function searchForm(words) {
  const input = keyed("words", textInput(words, { type: "search", required: true, maxLength: 200 }));
  const onsubmit = event => {
    event.preventDefault();
    const wanted = searchAddress({ text: input.value.trim() });
    wanted === location.hash ? redraw() : location.hash = wanted;
  };
  return el("form.row.search", { role: "search", onsubmit }, field("A word or a phrase", input), el("button.primary", {}, icon("search"), "Search"), microphoneButtons());
}

/** A curator's marks on a typed word are kept by the archive. Any others live in the address. */
async function mark(search, hit, wrong) {
  const drawing = { focus: ".hits > li:not(.confirmed) .round" }, place = spanOf(hit), list = wrong ? "unlike" : "like";
  if (search.text && isCurator()) {
    drawing.parameters = { ...here()[1], shown: document.querySelector(".hits").childElementCount + 1 };  // it stays in the list
    const done = `Marked ${wrong ? "wrong" : "right"}.`;
    if (!await change(() => send("word", { ...place, text: search.text, wrong }), done, ({ id }) => send("undo", { id }), { drawing })) return;
  } else {
    history.pushState(null, "", searchAddress({ ...search, [list]: [...search[list], place] }));
    await redraw(drawing);
  }
  if (document.activeElement.matches(".hits .round[aria-pressed=false]")) document.activeElement.click();
}

function hitList(search, hits) {
  const marker = (hit, label, kind) => labelled(`${label}: ${whereOf(hit)}`, button(`.quiet.${kind}`, () => mark(search, hit, kind === "wrong"), icon(kind), label));
  const list = el("ol.places.hits.paged", {}, hits.map(hit => {
    const actions = hit.confirmed ? el("span.badge.right", {}, icon("right"), "Confirmed") : [marker(hit, "Right", "right"), marker(hit, "Wrong", "wrong")];
    const row = placeRow(hit, { sought: search.text, actions });
    row.classList.toggle("confirmed", !!hit.confirmed);
    return row;
  }));
  list.onkeydown = event => {
    const row = event.target.closest("li"), letter = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() : event.code.replace("Key", "").toLowerCase();
    const neighbour = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key]?.querySelector(".round");
    const target = neighbour ?? row.querySelector({ r: "button.right", w: "button.wrong", s: ".in-sentence" }[letter] ?? "none");
    if (!target || event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !neighbour)) return;
    event.preventDefault();
    neighbour?.focus();
    target.click();
  };
  return list;
}

function exampleList(search, clip, marks) {
  const chip = (place, wrong, remove) => el(`span.example${wrong ? ".wrong" : ""}`, {},
    playButton(".chip", [clipSound(place)], wrong && "not ", fileName(place), ` ${clock(place.start, 1)}`),
    remove && labelled(`Take back ${whereOf(place)}`, button(".bare", remove, icon("wrong"))));
  const own = list => search[list].map(place => chip(place, list === "unlike", () => location.hash = searchAddress({ ...search, [list]: search[list].filter(each => each !== place) })));
  const kept = marks.map(each => chip(each, each.wrong, isCurator() && (() => change(() => send("undo", { id: each.id }), "The mark is taken back."))));
  const said = clip && playButton(".chip", [{ file: "Your clip", start: 0, end: 0, url: clip.url }], "Your clip");
  const chips = present([said, kept, own("like"), own("unlike")]);
  return chips.length > 0 && el("div.keywords.examples", {}, el("span.note", {}, "Examples:"), chips);
}

function keepButton(slot, { like, unlike }) {
  return opener(slot, ".quiet", "keep", [icon("edit"), "Keep as a word…"], () => {
    const input = textInput("", { required: true, maxLength: 200 }), ids = [];
    async function save() {
      for (const place of [...like, ...unlike]) ids.push((await send("word", { ...place, text: input.value, wrong: unlike.includes(place) })).id);
      history.pushState(null, "", searchAddress({ text: input.value.trim() }));
    }
    const takeBack = async () => { for (const id of new Set(ids)) await send("undo", { id }); };
    return { contents: field("How is it written?", input), verb: "Save", submit: () => change(save, "From now on, anyone can find it by typing it.", takeBack) };
  });
}

async function downloadConcordance(hits) {
  const places = hits.map(hit => ({ ...spanOf(hit), score: hit.score }));
  const url = URL.createObjectURL(await (await post("concordance", { places })).blob());
  el("a", { href: url, download: "concordance.zip" }).click();
  setTimeout(URL.revokeObjectURL, 10_000, url);
}

/** What was asked, and any `hits`. */
async function searchData(parameters) {
  const search = { text: parameters.text ?? "", said: parameters.said, like: unpacked(parameters.like), unlike: unpacked(parameters.unlike) };
  const clip = spokenClips.get(search.said), limit = Math.min(Math.max(+parameters.shown || 0, HITS), MOST_HITS);
  const asked = { text: search.text, clip: clip?.data, examples: search.like, rejections: search.unlike, limit };
  const found = (search.text || clip || search.like.length > 0) && await send("search", asked).catch(error => ({ hits: [], problem: sentenceCase(error.message) }));
  return { search, clip, limit, ...found };
}

function searchView({ parameters, data: { search, clip, limit, hits, marks = [], problem } }) {
  const top = [heading("Search"), searchForm(search.text)], title = search.text ? `Search for ${search.text}` : "Search", slot = el("div");
  if (!hits) {
    return [title, [top, search.said && el("p.caution", {}, "What you said is not kept when the page is closed. Say it again."),
      note("Type a word, with or without its accents; say it; or open a recording and select it there.")]];
  }
  const nothing = search.text ? "Nothing was found. A typed word is found once someone has named it, or has typed in a few minutes of sentences. You can also say it." : "Nothing like it was found.";
  return [title, [top, exampleList(search, clip, marks), hits.length === 0 ? el("p.caution", {}, problem ?? nothing) : section(`${plural(hits.length, "place")}, the surest first`,
    el("div.row", {},
      playButton(".summary", hits.map(clipSound), "Play all"),
      button(".quiet", () => downloadConcordance(hits).catch(complain), icon("download"), "Download concordance"),
      isCurator() && !search.text && search.like.length > 0 && keepButton(slot, search)),
    slot,
    el("p.note.keys", {}, "In the list: ", facts(...[["↓", "plays the next"], ["S", "its sentence"], ["R", "right"], ["W", "wrong"]].map(([key, does]) => el("span", {}, el("kbd", {}, key), ` ${does}`)))),
    hitList(search, hits),
    hits.length === limit && moreButton(limit, MOST_HITS, HITS, parameters))]];
}
