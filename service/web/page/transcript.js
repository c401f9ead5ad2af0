// A recording's sentences, which follow the sound. Five minutes of them are in the page at a time.

const SECTION_S = 300;

function typeButton(slot, entry, sentence) {
  const place = spanOf({ ...entry, start: sentence.start, end: sentence.end });
  return labelled(`Write what is said at ${clock(sentence.start)}`, opener(slot, ".bare", `type ${sentence.start}`, icon("edit"), () => {
    const input = textInput(sentence.text, { required: true }), save = saver("transcribe", place, sentence.guessed ? "" : sentence.text);
    const listen = playButton(".quiet", [tapeSound(place, place.start, place.end)], "Play sentence");
    listen.click();
    return {
      contents: [field("What is said here?", input), el("div.row", {}, listen)],
      verb: "Save",
      submit: () => change(() => save(input.value), "The sentence is saved. Spelling learns from it soon.", ({ id }) => send("undo", { id })),
    };
  }));
}

function transcript(cursor) {
  const { entry } = cursor, list = el("ol.transcript"), about = note(), paging = el("div.row");
  const sectionAt = seconds => Math.floor(Math.min(seconds, entry.seconds - 0.05) / SECTION_S) * SECTION_S;
  let from = null, rows = [], current;

  function row(sentence) {
    const slot = el("div.slot"), start = () => cursor.moveTo(sentence.start, true);
    const words = sentence.text ? sentenceText(sentence) : el("p.sentence.unwritten", { "--size": `${(sentence.end - sentence.start) * 8}%` });
    words.onclick = () => getSelection().isCollapsed && start();
    return el("li", { sentence },
      labelled(`Play from ${clock(sentence.start)}`, button(".play.bare.when", start, clock(sentence.start))),
      words, isCurator() && typeButton(slot, entry, sentence), slot);
  }

  async function load(start) {
    const { sentences } = await ask("sentences", spanOf({ ...entry, start, end: start + SECTION_S }));
    if (start !== from) return;
    const turn = (label, to) => to >= 0 && to < entry.seconds && button(".quiet", () => (cursor.moveTo(to), list.focus()), label);
    fill(list, rows = sentences.map(row)).tabIndex = -1;
    fill(paging, turn("Earlier", start - SECTION_S), turn("Later", start + SECTION_S));
    if (!sentences.length) fill(about, "No speech here.");
    else if (sentences.some(each => each.guessed && each.text)) fill(about, "A draft is the computer’s guess, and has mistakes.");
    else fill(about, sentences.some(each => !each.text) && ["Nobody has written these down yet.", isCurator() && " Type in a few minutes of them, and the archive learns to draft the rest."]);
    follow();
    regainFocus();
  }

  function follow() {
    const editing = list.querySelector("form"), now = rows.findLast(({ sentence }) => sentence.start <= cursor.at + 0.05);
    if (!editing && from !== sectionAt(cursor.at)) load(from = sectionAt(cursor.at)).catch(error => fill(about, sentenceCase(error.message)));
    if (now === current) return;
    current?.removeAttribute("aria-current");
    (current = now)?.setAttribute("aria-current", true);
    if (now && !editing) list.scrollTop = now.offsetTop - list.clientHeight / 3;
  }

  cursor.watch(follow);
  return section("What is said", about, list, paging);
}
