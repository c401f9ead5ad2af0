// The recordings most like one, and the words that they share with it.

function relatedSection({ file }) {
  const shared = ({ here, there }, n) => {
    const node = playButton(wordOf(here) ? ".chip" : ".dot", [here, there].map(clipSound), wordOf(here) || `${n + 1}`);
    return labelled(`Play shared word ${node.textContent}, here and there`, node);
  };
  const row = other => el("li", {},
    el("a.source", { href: address("recording", { file: other.file, channel: other.channel }) }, fileName(other)),
    el("div.keywords", {}, other.words.map(shared)));
  return section("Related recordings", late(note("Looking…"), ask("related", { file }).then(
    ({ related }) => [note("Each button plays a word as it is said here, and then there."), el("ol.related", {}, related.map(row))],
    error => note(sentenceCase(error.message)))));
}
