// How the topics relate and grow: a disc for each, by its size, with a light rim for what is new.

const DISC_SHARE = 0.15, ROOM_PX = 190, NAME_PX = 20, NUDGES = 150, PULL = 0.01, NAME_LETTERS = 18;

const minutesOf = (spot, counts = () => true) => Object.entries(spot.minutes).reduce((sum, [day, minutes]) => sum + minutes * counts(day), 0);

/** From where their likeness puts them, discs are nudged apart until each has room for its name. */
function discsOf(spots, width, height) {
  const total = spots.reduce((sum, spot) => sum + spot.total, 0) || 1, most = Math.min(width, height) / 5;
  const discs = spots.map((spot, n) => {
    const r = Math.max(9, Math.min(most, Math.sqrt(DISC_SHARE * width * height * spot.total / total / Math.PI)));
    return { ...spot, r, room: Math.max(r + NAME_PX, Math.min(70, width / 7)), x: width * (0.5 + spot.x * 0.38) + Math.cos(n), y: height * (0.5 + spot.y * 0.36) + Math.sin(n) };
  });
  for (let round = 0; round < NUDGES; round++) {
    for (const one of discs) {
      const pull = PULL * Math.max(0, 1 - 1.5 * round / NUDGES);
      for (const other of discs) {
        if (one.near.includes(other.topic) || other.near.includes(one.topic)) Object.assign(one, { x: one.x + (other.x - one.x) * pull, y: one.y + (other.y - one.y) * pull });
        const dx = one.x - other.x, dy = one.y - other.y, apart = Math.sqrt(dx * dx + dy * dy), push = (one.room + other.room - apart) / 2 / apart;
        if (apart && push > 0) Object.assign(one, { x: one.x + dx * push, y: one.y + dy * push });
      }
      one.x = Math.max(one.room, Math.min(width - one.room, one.x));
      one.y = Math.max(one.r + 8, Math.min(height - one.room - 8, one.y));
    }
  }
  return discs;
}

function mapPicture(spots) {
  const width = $("main").clientWidth - 32, room = Math.min(ROOM_PX, width / 2.9), height = Math.max(380, spots.length * room * room * 1.25 / width);
  const discs = discsOf(spots, width, height), byTopic = new Map(discs.map(disc => [disc.topic, disc]));
  const lines = discs.flatMap(one => one.near.map(id => byTopic.get(id)).map(other => other && svg("line", { x1: one.x, y1: one.y, x2: other.x, y2: other.y })));
  const drawn = ({ topic, x, y, r, total, recent }) => {
    const keyword = hintsOf(topic)[0];
    const letters = [...new Intl.Segmenter().segment(keyword ? plainlySpelt(keyword) : topicName(topic))].map(each => each.segment);
    const circle = (radius, more) => svg("circle", { cx: x, cy: y, r: radius, fill: colourOf(topic), ...more });
    const caption = letters.slice(0, NAME_LETTERS).join("") + (letters.length > NAME_LETTERS ? "…" : "");
    // Its name starts with what it shows, for those who choose a link by voice.
    return svg("a", { href: topicAddress(topic), "aria-label": [...new Set([`${topic}`, caption, topicName(topic)])].join(" ") },
      circle(r, { class: "ground" }), circle(r, { class: "rim" }), circle(r * Math.sqrt(Math.max(0, 1 - recent / (total || 1)))),
      r > 14 && recent < total / 2 && svg("text", { x, y, class: "number" }, `${topic} `),
      svg("text", { x, y: y + r + 14, class: keyword?.guessed ? "guess" : "" }, caption));
  };
  const top = Math.min(...discs.map(({ y, r }) => y - r)) - NAME_PX, bottom = Math.max(...discs.map(({ y, r }) => y + r)) + 2 * NAME_PX;
  return svg("svg", { class: "map", viewBox: `0 ${top} ${width} ${bottom - top}`, role: "group", "aria-label": "Map of the topics" }, lines, discs.map(drawn));
}

/** Its speech so far, on each day that anything was added. */
function growthLine(spot, days, most) {
  let sum = 0;
  const points = days.map((day, n) => `${n / (days.length - 1)},${1 - (sum += spot.minutes[day] ?? 0) / most}`);
  return svg("svg", { class: "growth", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true }, svg("polygon", { points: `0,1 ${points.join(" ")} 1,1`, fill: colourOf(spot.topic) }));
}

function mapView({ parameters, data: found }) {
  const days = [...new Set(found.flatMap(spot => Object.keys(spot.minutes)))].sort();
  if (!found.length) return ["Map", [heading("Map"), note(archive.empty)]];
  const since = parameters.since ?? (days.length > 1 ? days.at(-1) : "");
  const spots = found.map(spot => ({ ...spot, total: minutesOf(spot), recent: since ? minutesOf(spot, day => day >= since) : 0 }));
  const most = Math.max(...spots.map(spot => spot.total)), day = keyed("since", el("input", { type: "date", value: since }));
  const grown = ({ recent, total }) => !recent ? "" : recent >= total ? el("span.badge.right", {}, "New") : `+${duration(recent * 60)}`;
  const row = spot => el("li", {},
    topicLink(spot.topic),
    el("span", {}, duration(spot.total * 60), " ", el("b", {}, grown(spot))),
    days.length > 1 ? growthLine(spot, days, most) : el("span.amount", { ...tint(spot.topic), "--size": `${100 * spot.total / most}%` }),
    el("span.note", {}, spot.near.length > 0 && ["Near ", facts(spot.near.map(id => text(topicName(id))))]));
  return ["Map", [
    heading("Map"),
    note("Topics that share words lie close, and a line joins each to those most like it. A disc’s size is its speech", since && "; its pale rim is new", "."),
    mapPicture(spots),
    section("What is new",
      el("form.row.filters", { onsubmit: event => (event.preventDefault(), location.hash = address("map", { since: day.value })) }, field("Added on or after", day), el("button", {}, "Show")),
      !since && days[0] && note(`Everything so far was added on ${days[0]}.`),
      el("ol.growing", {}, spots.sort((one, other) => other.recent - one.recent).map(row))),
  ]];
}
