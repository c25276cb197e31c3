// The page of a running study reloads when its file has changed. A file may not read itself, but it
// may show itself in a frame. There it tells its checksum and stops, before the long part loads.
const checksum = document.querySelector("meta[name=generator]").content;
if (location.search.startsWith("?probe=")) {
  parent.postMessage({ checksum }, "*");
  stop();
} else if (document.documentElement.dataset.following) {
  const PAUSE = 3000; // ms between looks, and for which the reader must have been still
  const PATIENCE = 30000; // ms for a look at a slow disk, or at a file that has gone
  let [probe, nextLook, lastInput, pressed] = [null, 0, -Infinity, false];
  for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel", "keydown", "wheel", "touchmove", "input"]) {
    const note = (event) => ([lastInput, pressed] = [performance.now(), event.buttons > 0]);
    addEventListener(type, note, { capture: true, passive: true });
  }
  // A limit that is half typed would be lost.
  addEventListener("input", ({ target }) => target.classList.add("unfinished"), true);
  for (const type of ["change", "focusout"]) addEventListener(type, ({ target }) => target.classList.remove("unfinished"), true);
  const isBusy = () => pressed || performance.now() - lastInput < PAUSE || isPrinting() || document.querySelector(".unfinished");
  setInterval(() => {
    if (document.hidden || !document.body?.dataset.ready || isBusy() || performance.now() < nextLook) return;
    nextLook = performance.now() + PATIENCE;
    probe?.remove();
    probe = Object.assign(document.createElement("iframe"), { hidden: true, src: `?probe=${Date.now()}` });
    document.body.append(probe);
  }, PAUSE);
  addEventListener("message", ({ source, data }) => {
    if (source !== probe?.contentWindow) return;
    nextLook = 0;
    if (data.checksum === checksum || isBusy()) return;
    dispatchEvent(new Event("refreshing"));
    location.reload();
  });
}
