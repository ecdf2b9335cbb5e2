// Painting on canvases: heat maps, the data, and the error curves.

// Okabe and Ito's colours. Each class has a shape too, so that nothing rests on colour alone.
const CLASS_COLOURS = [
  [230, 159, 0],
  [0, 114, 178],
  [0, 158, 115],
  [204, 121, 167],
  [86, 180, 233],
  [213, 94, 0],
  [200, 190, 40],
  [85, 85, 85],
];
const SHAPES = [
  [24, 0],
  [4, 0.5],
  [3, 0],
  [4, 0],
  [3, 1],
  [5, 0],
  [6, 0],
  [3, 0.5],
]; // corners, turn
const GLYPHS = "●■▼◆▲⬟⬢◀";
const EDGE = 6;

function bytes(text) {
  const binary = atob(text);
  return new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
}

const TINTS = CLASS_COLOURS.map((colour) =>
  Array.from({ length: 101 }, (_, percent) => colour.map((c) => 245 + ((c - 245) * percent) / 100)),
);
const tint = (k, strength) => TINTS[k][Math.round(100 * strength)];
const signedTint = (number) => tint(number >= 0 ? 1 : 0, Math.min(Math.abs(number), 1));
const css = (colour) => `rgb(${colour.join(" ")})`;

// These small canvases are quicker in memory than on the graphics card.
const penFor = (canvas) => canvas.getContext("2d", { willReadFrequently: true });

function paintCells(canvas, count, colourOf) {
  const side = Math.sqrt(count);
  if (canvas.width !== side) canvas.width = canvas.height = side;
  const pixels = new Uint8ClampedArray(4 * count).fill(255);
  for (let i = 0; i < count; i++) {
    const colour = colourOf(i);
    for (let c = 0; c < 3; c++) pixels[4 * i + c] = colour[c];
  }
  penFor(canvas).putImageData(new ImageData(pixels, side), 0, 0);
}

function paintMap(canvas, encoded) {
  const shades = bytes(encoded);
  paintCells(canvas, shades.length, (i) => signedTint(shades[i] / 127.5 - 1));
}

function paintDecisions(canvas, scene, frame) {
  const [winners, strength] = [bytes(frame.winners), bytes(frame.strength)];
  const side = Math.sqrt(winners.length);
  const onBorder = (i) =>
    ((i + 1) % side && winners[i] !== winners[i + 1]) ||
    (i + side < winners.length && winners[i] !== winners[i + side]);
  paintCells(canvas, winners.length, (i) =>
    scene.classes && onBorder(i)
      ? [70, 70, 70]
      : tint(winners[i], 0.6 * (scene.settings.discretize ? 1 : strength[i] / 255)),
  );
}

function paintPoints(canvas, scene) {
  const pen = penFor(canvas);
  pen.clearRect(0, 0, canvas.width, canvas.height);
  const place = (number) => ((number + EDGE) / (2 * EDGE)) * canvas.width;
  function mark([x, y, target], outline, radius) {
    const [corners, turn] = SHAPES[scene.classes ? target : Number(target >= 0)];
    pen.beginPath();
    for (let i = 0; i < corners; i++) {
      const angle = ((i + turn) / corners) * 2 * Math.PI + turn * (corners % 2) * (Math.PI / 3);
      const reach = corners < 5 ? 1.3 * radius : radius;
      pen.lineTo(place(x) + reach * Math.sin(angle), place(-y) + reach * Math.cos(angle));
    }
    pen.closePath();
    pen.fillStyle = css(scene.classes ? CLASS_COLOURS[target] : signedTint(target));
    pen.strokeStyle = outline;
    pen.lineWidth = radius / 3.5;
    pen.fill();
    pen.stroke();
  }
  scene.train.forEach((point) => mark(point, "white", 6));
  if (scene.settings.show_test) scene.test.forEach((point) => mark(point, "black", 6));
  if (scene.settings.example !== null) mark(scene.train[scene.settings.example], "black", 14);
}

function nearestExample(scene, event) {
  const box = event.target.getBoundingClientRect();
  const x = ((event.clientX - box.left) / box.width) * 2 * EDGE - EDGE;
  const y = EDGE - ((event.clientY - box.top) / box.height) * 2 * EDGE;
  const distances = scene.train.map((point) => Math.hypot(point[0] - x, point[1] - y));
  const least = Math.min(...distances);
  return least < 0.4 ? distances.indexOf(least) : null;
}

function drawCurves(svg, curves) {
  const top = Math.max(...curves.flat(), 1e-9);
  svg.querySelectorAll("polyline").forEach((line, k) => {
    const across = 100 / Math.max(curves[k].length - 1, 1);
    const points = curves[k].map((error, i) => `${i * across},${98 - (96 * error) / top}`);
    line.setAttribute("points", points.join(" "));
  });
}
