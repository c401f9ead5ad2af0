// Lists of places where something is said.

const MAX_SENTENCE_S = 100;

const wordOf = clip => clip.label ? text(clip.label) : clip.spelling && spelt(clip.spelling, true);
const whereOf = place => `${baseName(place)} at ${clock(place.start, 1)}`;

/** The sentence around a place, or as much of it as may be asked for. */
function sentenceSound({ sentence, ...place }) {
  const start = Math.max(Math.min(sentence.start, place.start), place.start - MAX_SENTENCE_S / 2);
  return clipSound({ ...place, start, end: Math.min(Math.max(sentence.end, place.end), start + MAX_SENTENCE_S) });
}

/** With the words that are being looked for marked, whatever their accents. */
function sentenceText(sentence, sought = "") {
  const bare = word => folded(word).replace(/\p{P}/gu, ""), wanted = new Set(sought.split(/\s+/).map(bare).filter(word => word));
  const words = sentence.text.split(/(\s+)/).map(word => wanted.has(bare(word)) ? el("mark", {}, word) : word);
  return el(`p.sentence${sentence.guessed ? ".draft" : ""}`, { dir: "auto" }, sentence.guessed && el("span.tag", {}, text("Draft")), words);
}

/** A play button, where it is, its sentence, and more buttons. */
function placeRow(place, { word, sought, actions } = {}) {
  const sound = clipSound(place), where = whereOf(place);
  return el("li.place", {},
    labelled(`Play ${where}`, playButton(".round", [sound])),
    el("div.said", {},
      word && el("p.word", {}, word),
      place.sentence?.text && sentenceText(place.sentence, sought),
      el("a.source", { href: placeAddress(place) }, fileName(place), el("time", {}, clock(place.start, 1)), !sound.url && el("span", {}, "(no audio)"))),
    el("div.actions", {},
      place.sentence && labelled(`In sentence: ${where}`, playButton(".quiet.in-sentence", [sentenceSound(place)], "In sentence")),
      actions));
}

/** "Show more", which leaves the focus on the first row that it adds. */
function moreButton(shown, total, step, parameters) {
  const more = () => redraw({ parameters: { ...parameters, shown: shown + step }, focus: `.paged > :nth-child(${shown + 1}) :is(a, button)` });
  return shown < total && button(".more", more, `Show ${Math.min(step, total - shown)} more`);
}
