// The dock, which holds messages and the player's bar. It never covers what has the focus.

function notify(message, ...actions) {
  const dismiss = labelled("Dismiss", button(".bare", () => (notify(), document.querySelector("h1").focus({ preventScroll: true })), icon("wrong")));
  fill($("notice"), message && [el("p", {}, message), actions, dismiss]).classList.remove("trouble");
}

function complain(error) {
  notify(sentenceCase(error.message));
  $("notice").classList.add("trouble");
}

function clearOfDock() {
  const focused = document.activeElement, box = focused.getBoundingClientRect(), edge = $("dock").getBoundingClientRect().top;
  if ($("main").contains(focused) && box.bottom > edge && box.top < innerHeight) scrollBy(0, box.bottom - edge + 16);
}

addEventListener("focusin", event => event.target.matches(":focus-visible") && requestAnimationFrame(clearOfDock));
new ResizeObserver(() => {
  document.documentElement.style.setProperty("--dock", `${$("dock").offsetHeight}px`);
  clearOfDock();
}).observe($("dock"));
