// The recordings most like one, and the words that they share with it.

function relatedSection({ file }) {
  const body = el("div", {}, note("Looking…"));
  const shared = ({ here, there }, n) => labelled(`Play shared word ${n + 1}, here and there`,
    playButton(wordOf(here) ? ".chip" : ".dot", [here, there].map(clipSound), wordOf(here) || `${n + 1}`));
  const row = other => el("li", {},
    el("a.source", { href: address("recording", { file: other.file, channel: other.channel }) }, fileName(other)),
    el("div.keywords", {}, other.words.map(shared)));
  ask("related", { file }).then(
    ({ related }) => fill(body, note("Each button plays a word as it is said here, and then there."), el("ol.related", {}, related.map(row))),
    error => fill(body, note(sentenceCase(error.message))));
  return section("Related recordings", body);
}
