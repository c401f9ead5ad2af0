// Noticing what others have changed. A withdrawal, a restriction or a revoked link takes effect at once; the rest is offered.

const PULSE_MS = 3000;
let changing = 0;  // this page's own changes that are under way

async function catchUp(now) {
  const known = archive.versions;
  if (now.consents !== known.consents) {
    if (!now.revoked && document.querySelector("form.panel")) heedConsents(now.consents);  // what is being typed is not thrown away
    else await redraw();
  } else if (now.shown !== known.shown && !$("notice").firstChild) {
    notify("The archive has changed.", button("", () => (notify(), redraw()), "Show"));
    known.shown = now.shown;
  }
}

async function pulse() {
  const known = archive, now = known && !changing && await ask("versions").catch(error => error.status === 401 && { revoked: true });
  if (now && !changing && known === archive) await catchUp(now);
  setTimeout(pulse, PULSE_MS);
}
