// Text from the notes reaches the page through textContent and the canvas alone, never as markup.
"use strict";

const MAX_LISTED = 200;
const MAX_LABELS = 120;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const nodes = data.nodes.map((node, id) => ({ ...node, id, out: [], in: [], text: fold(`${node.title} ${node.path}`) }));
const links = data.edges.map(([from, kind, to]) => {
  const [forwards, backwards, declared, byPlace] = data.kinds[kind];
  const link = { source: nodes[from], target: nodes[to], forwards, backwards, declared, byPlace };
  nodes[from].out.push(link);
  nodes[to].in.push(link);
  return link;
});
const degree = (node) => node.out.length + node.in.length;
const radius = (node) => Math.min(3 + Math.sqrt(degree(node)) * 0.8, 16);
const bestConnected = [...nodes].sort((a, b) => degree(b) - degree(a));
const switchedOff = new Set();
let selected = null;
let hovered = null;
let lit = null; // the nodes that stand out; null when all do
let untouched = true; // the view follows the layout until the user moves it

function fold(text) {
  return text.normalize("NFKC").toLowerCase();
}

function element(tag, text, ...children) {
  const made = document.createElement(tag);
  made.textContent = text;
  made.append(...children);
  return made;
}

function isShown(node) {
  return !switchedOff.has(node.role) && !switchedOff.has(node.freshness) && (degree(node) > 0 || !switchedOff.has("unlinked"));
}

// The canvas.

const touches = (link) => link.source === selected || link.target === selected;
const graph = new ForceGraph(byId("graph"))
  .nodeLabel(() => "")
  .nodeVisibility(isShown)
  .nodeCanvasObject((node, canvas, scale) => {
    canvas.globalAlpha = !lit || lit.has(node) ? 1 : 0.18;
    disc(node, data.colours[node.role], canvas, scale, node.freshness === "stale");
    canvas.globalAlpha = 1;
  })
  .nodePointerAreaPaint((node, colour, canvas, scale) => disc(node, colour, canvas, scale, false))
  .linkVisibility((link) => isShown(link.source) && isShown(link.target))
  .linkColor((link) => `rgba(128,132,144,${touches(link) ? 0.9 : lit || link.byPlace ? 0.12 : links.length > 2000 ? 0.2 : 0.45})`)
  .linkWidth((link) => (link.declared ? 2.2 : 0.8))
  .linkDirectionalArrowLength((link) => (touches(link) ? 4 : 0))
  .linkDirectionalArrowRelPos(0.6)
  .linkPointerAreaPaint(() => {})
  .onRenderFramePost(drawLabels)
  .onNodeHover((node) => { hovered = node; redraw(); })
  .onNodeClick((node) => select(node, false))
  .onBackgroundClick(() => select(null))
  .maxZoom(12)
  .warmupTicks(nodes.length > 500 ? 20 : 150)
  .cooldownTicks(130)
  .d3AlphaDecay(0.035)
  .onEngineTick(() => untouched && fit())
  .d3Force("gravity", (alpha) => {
    // Or unlinked notes drift out of sight.
    for (const node of nodes) {
      node.vx -= node.x * alpha * 0.06;
      node.vy -= node.y * alpha * 0.08;
    }
  });
graph.d3Force("charge").strength(-90).theta(1.2);

function disc(node, colour, canvas, scale, hollow) {
  canvas.beginPath();
  canvas.arc(node.x, node.y, drawnRadius(node, scale), 0, 2 * Math.PI);
  canvas.fillStyle = canvas.strokeStyle = colour;
  canvas.lineWidth = 2 / scale;
  hollow ? canvas.stroke() : canvas.fill();
}

function drawnRadius(node, scale) {
  return Math.max((radius(node) * Math.min(scale, 1.8)) / scale, 2 / scale);
}

// The most important first, and none over another, so zooming in shows more of them.
function drawLabels(canvas, scale) {
  const style = getComputedStyle(document.body);
  const corner = graph.screen2GraphCoords(0, 0);
  const inView = (node) =>
    node.x > corner.x && node.y > corner.y && node.x < corner.x + graph.width() / scale && node.y < corner.y + graph.height() / scale;
  const wanted = bestConnected.filter((node) => isShown(node) && inView(node) && (!lit || lit.has(node)));
  Object.assign(canvas, { font: `${12 / scale}px system-ui, sans-serif`, textAlign: "center", textBaseline: "top" });
  Object.assign(canvas, { fillStyle: style.color, strokeStyle: style.backgroundColor, lineWidth: 3 / scale, lineJoin: "round" });
  const taken = [];
  for (const node of [hovered, selected, ...wanted.slice(0, MAX_LABELS)].filter(Boolean)) {
    const label = node.title.length > 36 && node !== hovered ? `${node.title.slice(0, 35)}…` : node.title;
    const box = { x: node.x, y: node.y + drawnRadius(node, scale) + 2 / scale, half: canvas.measureText(label).width / 2 + 3 / scale };
    if (!taken.some((other) => Math.abs(other.x - box.x) < other.half + box.half && Math.abs(other.y - box.y) < 15 / scale)) {
      taken.push(box);
      canvas.strokeText(label, box.x, box.y);
      canvas.fillText(label, box.x, box.y);
    }
  }
}

function redraw() {
  graph.nodeVisibility((node) => isShown(node));
}

function fit() {
  graph.zoomToFit(0, 60);
}

// The panel.

function listed(title, entries) {
  const buttons = entries.slice(0, MAX_LISTED).map(([node, remark]) => {
    const button = element("button", node.title, element("small", remark));
    button.style.setProperty("--role", data.colours[node.role]);
    button.onclick = () => select(node, true);
    return button;
  });
  const more = entries.length > MAX_LISTED ? [element("p", `and ${entries.length - MAX_LISTED} more`)] : [];
  return [element("h3", title), ...buttons, ...more];
}

function described(node) {
  const open = element("a", "Open in Obsidian");
  open.href = `obsidian://open?path=${encodeURIComponent(`${data.root}/${node.path}`)}`;
  const strongest = (some) => [...some].sort((a, b) => b.declared - a.declared || a.byPlace - b.byPlace);
  return [
    element("h2", node.title),
    element("p", `${node.path} · ${node.role}${node.freshness === "stale" ? " · stale" : ""}`),
    ...(node.note ? [open] : []),
    ...listed(`Links (${node.out.length})`, strongest(node.out).map((link) => [link.target, `${link.forwards} ${link.target.path}`])),
    ...listed(`Backlinks (${node.in.length})`, strongest(node.in).map((link) => [link.source, `${link.backwards} ${link.source.path}`])),
  ];
}

function select(node, centre) {
  selected = node;
  history.replaceState(null, "", `#${node ? encodeURIComponent(node.path) : ""}`);
  if (node && centre) {
    untouched = false;
    graph.centerAt(node.x, node.y, 400);
    graph.zoom(Math.max(graph.zoom(), 1.5), 400);
  }
  update();
}

function update() {
  const words = fold(byId("search").value).split(/\s+/).filter(Boolean);
  const shown = bestConnected.filter(isShown);
  const found = shown.filter((node) => words.every((word) => node.text.includes(word)));
  const entries = (words.length ? found : found.slice(0, 12)).map((node) => [node, node.path]);
  const heading = words.length ? `Matches (${found.length})` : "Best connected";
  byId("details").replaceChildren(...(selected ? described(selected) : listed(heading, entries)));
  const omitted = data.omitted ? `; ${data.omitted} more left out` : "";
  byId("counts").textContent = `${shown.length} of ${nodes.length} files, ${links.length} links${omitted}`;
  if (selected) lit = new Set([selected, ...selected.out.map((link) => link.target), ...selected.in.map((link) => link.source)]);
  else lit = words.length ? new Set(found) : null;
  redraw();
}

for (const name of [...Object.keys(data.colours), "stale", "unlinked"]) {
  const count = nodes.filter((node) => [node.role, node.freshness, degree(node) ? "" : "unlinked"].includes(name)).length;
  if (count) {
    const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true, name });
    box.style.accentColor = data.colours[name] ?? "gray";
    box.onchange = () => {
      box.checked ? switchedOff.delete(name) : switchedOff.add(name);
      update();
    };
    byId("filters").append(element("label", "", box, `${name} `, element("small", count)));
  }
}

byId("name").textContent = document.title = data.name;
byId("search").oninput = () => select(null);
document.onkeydown = (event) => {
  if (event.key === "Escape") select(null);
  else if (event.key === "Enter" && event.target === byId("search")) byId("details").querySelector("button")?.click();
  else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
};
for (const type of ["wheel", "pointerdown"]) byId("graph").addEventListener(type, () => (untouched = false), { capture: true, passive: true });
window.onresize = () => graph.width(byId("graph").clientWidth).height(byId("graph").clientHeight);
window.onresize();
graph.graphData({ nodes, links });
select(nodes.find((node) => `#${encodeURIComponent(node.path)}` === location.hash) ?? null, false);
