// The picture of why two places are linked.

const CELL_PX = 10;

function dotplotSection({ across, down, width, cells, path }, clips) {
  const values = atob(cells), size = { width: width * CELL_PX, height: values.length / width * CELL_PX };
  const canvas = el("canvas.dotplot", { ...size, role: "img", "aria-label": "Dotplot of the two places" }), pen = canvas.getContext("2d");
  for (let n = 0; n < values.length; n++) {
    pen.fillStyle = `hsl(215 45% ${99 - 88 * values.charCodeAt(n) / 255}%)`;
    pen.fillRect(n % width * CELL_PX, Math.floor(n / width) * CELL_PX, CELL_PX, CELL_PX);
  }
  Object.assign(pen, { strokeStyle: "#ff9d2e", lineWidth: 3, lineJoin: "round" });
  path.forEach((column, row) => pen.lineTo((column + 0.5) * CELL_PX, (row + 0.5) * CELL_PX));
  pen.stroke();
  const named = n => [fileName(clips[n]), ` at ${clock(clips[n].start, 1)}`];
  return section("Why two of them are linked",
    note(named(across), " runs across, and ", named(down), " runs down. Dark cells sound alike, and the line is their alignment."),
    canvas);
}
