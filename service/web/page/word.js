// One word: the places where it seems to be said.

const WORD_PLACES = 20, MOST_PLACES = 200;

const wordData = ({ id, shown }) => ask("term", { id, limit: Math.min(+shown || WORD_PLACES, MOST_PLACES) });

function wordView({ parameters, data: term }) {
  const { clips, total } = term, slot = el("div");
  const topic = archive.topics.find(each => [...each.clips, ...each.keyword_clips ?? []].some(clip => clip.term === term.id));
  const counted = clips.length < total ? `Showing ${clips.length} of ${plural(total, "place")}` : plural(total, "place");
  return [term.label || `Term ${term.id}`, el("div", topic ? tint(topic.id) : {},
    el("header.titled", {},
      heading(wordOf(term) || "A recurring word"),
      el("p.lead", {}, facts(`Term ${term.id}`, topic && el("span", {}, "typical of ", topicLink(topic.id)), term.hidden && "hidden"))),
    el("div.row", {},
      playButton(".summary", clips.map(clipSound), "Play all"),
      live && clips.length > 0 && el("a.button.quiet", { href: searchAddress({ like: [clips[0]] }) }, icon("search"), "Find more like it"),
      isCurator() && [nameButton(slot, "term", term, "word"), hideButton(term)]),
    slot,
    section("Where it seems to be said",
      el("p.note.count", {}, counted),
      el("ol.places.paged", {}, clips.map(clip => placeRow(clip, { sought: term.label || term.spelling }))),
      live && moreButton(clips.length, Math.min(total, MOST_PLACES), WORD_PLACES, parameters)),
    term.plot && dotplotSection(term.plot, clips))];
}
