// The forms with which a curator changes things. They open in the page, so that nothing is covered.

const UNDONE = "Undone.", PATIENCE_MS = 300;

/** Does a change, shows its result, and offers to take it back. It gives whether the change was made. */
async function change(work, done, takeBack, { drawing, undone = UNDONE } = {}) {
  const patience = setTimeout(notify, PATIENCE_MS, "Working… You can go on listening.");
  try {
    changing++;
    const result = await work().finally(() => clearTimeout(patience));
    await redraw(drawing);
    notify(done, takeBack && result?.id !== null && button("", () => change(() => takeBack(result), undone), "Undo"));
    return true;
  } catch (error) {
    if (error.status === 409 && error.now === null) await redraw();  // to show what someone else has done
    complain(error);
    return false;
  } finally {
    changing--;
  }
}

/** A button that opens a form in `slot`, in place of any other. `build` gives its contents and what it does. */
function opener(slot, classes, key, children, build) {
  const close = () => (fill(slot), node.setAttribute("aria-expanded", false), node.focus());
  const node = keyed(key, button(classes, async () => {
    if (slot.firstChild?.opener === node) return close();
    const made = await Promise.resolve().then(build).catch(complain);
    if (!made) return;
    const confirm = el(`button.${made.grave ? "grave" : "primary"}`, {}, made.verb), cancel = button("", close, "Cancel");
    const form = el("form.panel", { opener: node, "data-returns": key }, made.contents, el("div.row", {}, confirm, cancel));
    form.addEventListener("keydown", event => event.key === "Escape" && !event.isComposing && close());
    form.onsubmit = async event => {
      event.preventDefault();
      if (form.ariaBusy) return;
      form.ariaBusy = true;
      await made.submit();
      form.ariaBusy = null;
    };
    slot.firstChild?.opener.setAttribute("aria-expanded", false);
    node.setAttribute("aria-expanded", true);
    (fill(slot, form).querySelector("input, select") ?? cancel).focus();
  }, children));
  node.setAttribute("aria-expanded", false);
  return node;
}

let fieldCount = 0;
const field = (label, input) => el("div.field", {}, el("label", { htmlFor: input.id = `field-${++fieldCount}` }, label), input);
const textInput = (value, properties) => el("input", { value, dir: "auto", autocomplete: "off", spellcheck: false, autocapitalize: "off", ...properties });

/** Sends what its writer saw. If someone else has written there since, that is shown, and a second save replaces it. */
function saver(path, fields, was) {
  return words => send(path, { ...fields, was, text: words }).catch(error => {
    was = error.now ?? was;
    throw error;
  });
}

function nameButton(slot, kind, { id, label }, what = kind) {
  return opener(slot, ".quiet", `name ${kind} ${id}`, [icon("edit"), label ? "Rename" : `Name this ${what}`], () => {
    const input = textInput(label, { maxLength: 500 }), save = saver("label", { kind, id }, label);
    const takeBack = ({ text: now, was }) => send("label", { kind, id, was: now, text: was });
    return {
      contents: field(kind === "term" ? "How is it written?" : `Name of this ${what}`, input),
      verb: "Save",
      submit: () => change(() => save(input.value), "The name is saved.", takeBack),
    };
  });
}

function hideButton({ id, label, hidden }) {
  const set = value => send("label", { kind: "term", id, was: label, hidden: value });
  const done = hidden ? "The word is no longer hidden." : "The word is hidden: it counts for no topic.";
  return keyed(`hide ${id}`, button(".quiet", () => change(() => set(!hidden), done, () => set(hidden)), hidden ? "Unhide" : "Hide"));
}

const correction = fields => send("correct", { ...fields, seen: archive.versions.corrections });
const undoCorrection = ({ id }) => correction({ kind: "undo", id });
const correct = (fields, done) => change(() => correction(fields), done, undoCorrection);

function reachList(reach) {
  const part = ({ start, end }) => start || end ? `from ${clock(start, 1)} to ${end ? clock(end, 1) : "the end"}` : "all of it";
  return el("ul.reach", {}, reach.map(each => el("li", {}, text(breakable(each.file)), `: ${part(each)}`)));
}

const CLOSINGS = {
  restriction: {
    verb: "Restrict",
    warning: "Only curators will hear or find this, and reports will leave it out:",
    done: "It is restricted.",
    lifted: UNDONE,
  },
  withdrawal: {
    verb: "Withdraw",
    warning: "This will be erased from the archive for everyone, curators too. The audio files are not touched, and earlier reports, exports and backups still hold it:",
    done: "It is withdrawn.",
    lifted: `${UNDONE} It returns once “zrstream watch” or “zrstream index” has read its file again.`,
  },
};

/** It asks first, and lists the copies that go with it. `chosen` gives the file and any stretch of it. */
function closeButton(slot, kind, chosen) {
  const { verb, warning, done, lifted } = CLOSINGS[kind];
  return opener(slot, ".quiet", kind, [kind === "restriction" && icon("lock"), `${verb}…`], async () => {
    const asked = { kind, ...chosen() }, { reach } = await send("close", asked);
    return {
      contents: [el("p", {}, warning), reachList(reach)],
      verb,
      grave: kind === "withdrawal",
      submit: () => change(() => send("close", { ...asked, trial: false }), done, ({ id }) => send("lift", { id, trial: false }), { undone: lifted }),
    };
  });
}
