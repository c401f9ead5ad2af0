// Saying a word to search for. The clip stays in this page's memory; the server keeps nothing of it.

const SAYING_MS = 10_000, MAX_CLIP_BYTES = 5_000_000;
const spokenClips = new Map();

function searchWith(blob) {
  if (blob.size > MAX_CLIP_BYTES) return complain(new Error("a clip is at most 5 MB and 30 seconds"));
  const reader = new FileReader(), said = `${Date.now()}`;
  reader.onload = () => {
    spokenClips.set(said, { data: reader.result.slice(reader.result.lastIndexOf(",") + 1), url: URL.createObjectURL(blob) });
    location.hash = searchAddress({ said });
  };
  reader.readAsDataURL(blob);
}

function microphoneButtons() {
  const label = el("span", {}, "Say it"), file = el("input", { type: "file", accept: "audio/*,video/*", hidden: true, onchange: () => file.files[0] && searchWith(file.files[0]) });
  let recorder = null;

  async function record() {
    if (!navigator.mediaDevices) throw new Error("a browser gives its microphone only to an https address or to this machine. Use a sound file");
    stop();
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
      throw new Error("there is no microphone, or this page may not use it: allow it in the browser");
    });
    const own = recorder = new MediaRecorder(stream), finish = () => own.state === "recording" && own.stop();
    own.ondataavailable = ({ data }) => say.isConnected && searchWith(data);
    own.onstop = () => {
      stream.getTracks().forEach(track => track.stop());
      show(recorder = null);
    };
    own.start();
    setTimeout(finish, SAYING_MS);
    addEventListener("hashchange", finish, { once: true });
    show(own);
  }

  function show(recording) {
    label.textContent = recording ? "Listening… press to finish" : "Say it";
    say.classList.toggle("grave", !!recording);
  }

  const say = keyed("say", button("", () => recorder ? recorder.stop() : record().catch(complain), icon("microphone"), label));
  return [say, button("", () => file.click(), "Use a sound file"), file];
}
