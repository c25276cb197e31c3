// Figures are listed while the page loads and drawn one at a time, so that it can be read at once.
const figures = new Map();
const figureConfig = {
  responsive: true,
  displaylogo: false,
  scrollZoom: false, // the wheel scrolls the page
  showSendToCloud: false,
  modeBarButtonsToRemove: ["lasso2d", "zoomIn2d", "zoomOut2d"],
};
let hasWebGL;

function addFigure(element, figure) {
  // Remote desktops often lack WebGL. Flat figures then do without it, and those in space go.
  const needsWebGL = figure.data.some((trace) => trace.type !== "scatter");
  if (needsWebGL && !(hasWebGL ??= Boolean(document.createElement("canvas").getContext("webgl")))) {
    if (figure.layout.scene) return void (element.hidden = true);
    for (const trace of figure.data) trace.type = "scatter";
  }
  figures.set(element, figure);
  // Plotly would take a swipe for a drag, and keep the page from scrolling.
  for (const type of ["touchstart", "touchmove", "touchend"]) {
    element.addEventListener(type, (event) => event.stopPropagation(), { capture: true, passive: true });
  }
  if (figure.layout.scene) element.addEventListener("pointermove", turnByTouch);
}

function turnByTouch({ pointerType, movementX, currentTarget: element }) {
  if (pointerType !== "touch" || !element.layout) return;
  const { x, y, z } = element.layout.scene.camera.eye;
  const [radius, angle] = [Math.hypot(x, y), Math.atan2(y, x) - movementX / 100];
  Plotly.relayout(element, { "scene.camera.eye": { x: radius * Math.cos(angle), y: radius * Math.sin(angle), z } });
}

async function drawFigures() {
  for (const [element, { data, layout }] of figures) {
    await Plotly.newPlot(element, data, layout, figureConfig);
    element.dispatchEvent(new Event("drawn"));
    await new Promise((resolve) => setTimeout(resolve));
  }
  document.body.dataset.ready = "true";
}

// A browser prints without waiting for scripts, so the page is laid out for paper beforehand.
const narrow = document.getElementById("narrow");
const narrowScreens = narrow.media;
const isPrinting = () => document.body.classList.contains("printing");

function layOut(forPaper) {
  document.body.classList.toggle("printing", forPaper);
  narrow.media = forPaper ? "all" : narrowScreens;
  for (const element of figures.keys()) {
    if (!element.layout) continue;
    Plotly.relayout(element, { width: forPaper ? element.clientWidth : null, autosize: true });
    element.querySelector(".still")?.remove();
    if (forPaper && element.layout.scene) element.append(stillOf(element));
  }
  dispatchEvent(new Event("resize"));
  for (const box of document.querySelectorAll(".scroll")) {
    box.firstElementChild.style.zoom = forPaper ? box.clientWidth / box.scrollWidth : "";
  }
}

// A view in space is blank on paper, but a copy of it is not.
function stillOf(element) {
  const { glplot } = element._fullLayout.scene._scene;
  glplot.redraw();
  const { width, height } = glplot.canvas;
  const still = Object.assign(document.createElement("canvas"), { className: "still", width, height });
  still.getContext("2d").drawImage(glplot.canvas, 0, 0);
  return still;
}

addEventListener("beforeprint", () => layOut(true));
addEventListener("afterprint", () => layOut(false));
