// The one player, and the bar that says what it does.

const player = $("player"), GAP_MS = 300, LATEST_S = 48 * 3600;
let playing = null;  // the key of the button that started it, the sound in hand, and those to come
let heeded = null;  // the version of the withdrawals and restrictions under which it was fetched

const spanOf = ({ file, channel, start, end }) => ({ file, channel: channel ?? "", start, end });
const keyOf = place => JSON.stringify(spanOf(place));
const placeAddress = ({ file, channel, start, end }) => address("recording", { file, channel, start, end });
const clipSound = place => ({ ...place, url: live ? `api/clip?${query(spanOf(place))}` : place.audio });
const tapeSound = (place, start, end = LATEST_S) => ({ ...spanOf({ ...place, start, end }), tape: true, url: `api/audio?${query(spanOf({ ...place, start, end }))}` });
const position = () => playing.sound.start + (playing.sound.tape ? player.currentTime : 0);

function playButton(classes, sounds, ...children) {
  const heard = sounds.filter(sound => sound.url), key = sounds.map(keyOf).join();
  const node = button(`.play${classes}`, () => playing?.key === key ? stop() : play(heard, key), children);
  Object.assign(node.dataset, { sound: key, key: `play ${key}` });
  node.setAttribute("aria-pressed", playing?.key === key);
  return Object.assign(node, { disabled: !heard.length });
}

/** Chromium plays an address again from its memory, whatever the server said of caching. */
const uncached = url => url.startsWith("api/") ? `${url}&at=${Date.now()}` : url;

function play(sounds, key = "") {
  clearTimeout(playing?.timer);
  playing = { key, sound: sounds[0], queue: sounds.slice(1) };
  player.src = uncached(playing.sound.url);
  player.play().catch(showPlayer);  // the element's own error says more
  showPlayer();
}

function stop() {
  const inBar = $("bar").contains(document.activeElement), from = document.querySelector("main [aria-pressed=true].play");
  clearTimeout(playing?.timer);
  playing = null;
  player.removeAttribute("src");
  player.load();
  showPlayer();
  if (inBar) (from ?? document.querySelector("h1")).focus({ preventScroll: true });
}

function pauseOrResume() {
  if (!playing.timer) return player.paused ? player.play().catch(showPlayer) : player.pause();
  play(playing.queue, playing.key);
  player.pause();
}

/** When they change, what the browser holds may have been withdrawn. A recording goes on from the same moment. */
function heedConsents(version) {
  if (heeded === (heeded = version)) return;
  if (playing?.sound.tape && !player.paused) play([tapeSound(playing.sound, position(), playing.sound.end)], playing.key);
  else if (playing) stop();
}

function showPlayer() {
  const keys = playing ? [playing.key, keyOf(playing.sound)] : [], paused = player.paused && !playing?.timer;
  for (const node of document.querySelectorAll("[data-sound]")) node.setAttribute("aria-pressed", keys.includes(node.dataset.sound));
  $("bar").hidden = !playing;
  if (playing) {
    $("state").textContent = paused ? "Paused" : "Playing";
    $("pause").textContent = paused ? "Resume" : "Pause";
    $("position").textContent = clock(position());
    if ($("now").dataset.url !== playing.sound.url) {
      Object.assign(fill($("now"), fileName(playing.sound)), { href: placeAddress({ ...playing.sound, end: null }) }).dataset.url = playing.sound.url;
    }
  }
  dispatchEvent(new Event("playback"));
}

player.onplay = player.onpause = player.ontimeupdate = () => player.ended || showPlayer();
player.onended = () => playing?.queue.length ? playing.timer = setTimeout(play, GAP_MS, playing.queue, playing.key) : stop();
player.onerror = async () => {
  const url = playing?.sound.url, mute = player.error?.code === MediaError.MEDIA_ERR_DECODE;
  if (!url) return;
  stop();
  if (mute) return complain(new Error("this device could not play the sound. Has it a speaker or headphones?"));
  if (!live) return complain(new Error("this clip cannot be played. Is the folder “clips” beside this page?"));
  request(url.slice("api/".length), { headers: { Range: "bytes=0-99" } })
    .then(() => complain(new Error("the sound broke off: play it again")), complain);
};
$("pause").onclick = pauseOrResume;
$("stop").onclick = stop;
addEventListener("keydown", event => event.key === "Escape" && playing && stop());
