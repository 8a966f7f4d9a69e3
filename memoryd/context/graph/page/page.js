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
const hiddenGroups = new Set();
let selected = null;
let hovered = null;
let highlighted = null; // The set of nodes that stand out, or null if none is dimmed.
let followsLayout = true; // The view follows the layout until the user moves it.

// Normalize text for the search box, which ignores case and character width.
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
  return !groupsOf(node).some((group) => hiddenGroups.has(group));
}

// Return the names of the filter checkboxes that apply to a node.
function groupsOf(node) {
  const groups = [node.role, node.freshness];
  if (degree(node) === 0) groups.push("unlinked");
  return groups;
}

function isHighlighted(node) {
  return !highlighted || highlighted.has(node);
}

// The canvas.

const touchesSelected = (link) => link.source === selected || link.target === selected;
const graph = new ForceGraph(byId("graph"))
  .nodeLabel(() => "")
  .nodeVisibility(isShown)
  .nodeCanvasObject((node, canvas, scale) => {
    canvas.globalAlpha = isHighlighted(node) ? 1 : 0.18;
    drawDisc(node, data.colours[node.role], canvas, scale, node.freshness === "stale");
    canvas.globalAlpha = 1;
  })
  .nodePointerAreaPaint((node, colour, canvas, scale) => drawDisc(node, colour, canvas, scale, false))
  .linkVisibility((link) => isShown(link.source) && isShown(link.target))
  .linkColor((link) => `rgba(128,132,144,${linkOpacity(link)})`)
  .linkWidth((link) => (link.declared ? 2.2 : 0.8))
  .linkDirectionalArrowLength((link) => (touchesSelected(link) ? 4 : 0))
  .linkDirectionalArrowRelPos(0.6)
  .linkPointerAreaPaint(() => {})
  .onRenderFramePost(drawLabels)
  .onNodeHover((node) => {
    hovered = node;
    redraw();
  })
  .onNodeClick((node) => select(node, false))
  .onBackgroundClick(() => select(null))
  .maxZoom(12)
  .warmupTicks(nodes.length > 500 ? 20 : 150)
  .cooldownTicks(130)
  .d3AlphaDecay(0.035)
  .onEngineTick(() => {
    if (followsLayout) fit();
  })
  .d3Force("gravity", (alpha) => {
    // Pull every node towards the centre, or unlinked notes would drift out of sight.
    for (const node of nodes) {
      node.vx -= node.x * alpha * 0.06;
      node.vy -= node.y * alpha * 0.08;
    }
  });
graph.d3Force("charge").strength(-90).theta(1.2);

function linkOpacity(link) {
  if (touchesSelected(link)) return 0.9;
  if (highlighted || link.byPlace) return 0.12;
  if (links.length > 2000) return 0.2;
  return 0.45;
}

function drawDisc(node, colour, canvas, scale, hollow) {
  canvas.beginPath();
  canvas.arc(node.x, node.y, drawnRadius(node, scale), 0, 2 * Math.PI);
  canvas.fillStyle = canvas.strokeStyle = colour;
  canvas.lineWidth = 2 / scale;
  if (hollow) canvas.stroke();
  else canvas.fill();
}

function drawnRadius(node, scale) {
  return Math.max((radius(node) * Math.min(scale, 1.8)) / scale, 2 / scale);
}

// Label the most important nodes first, and skip a label that would cover another. Zooming in shows more.
function drawLabels(canvas, scale) {
  const style = getComputedStyle(document.body);
  const corner = graph.screen2GraphCoords(0, 0);
  const inView = (node) =>
    node.x > corner.x && node.y > corner.y && node.x < corner.x + graph.width() / scale && node.y < corner.y + graph.height() / scale;
  const wanted = bestConnected.filter((node) => isShown(node) && inView(node) && isHighlighted(node));
  Object.assign(canvas, { font: `${12 / scale}px system-ui, sans-serif`, textAlign: "center", textBaseline: "top" });
  Object.assign(canvas, { fillStyle: style.color, strokeStyle: style.backgroundColor, lineWidth: 3 / scale, lineJoin: "round" });
  const taken = [];
  for (const node of [hovered, selected, ...wanted.slice(0, MAX_LABELS)].filter(Boolean)) {
    let label = node.title;
    if (label.length > 36 && node !== hovered) label = `${label.slice(0, 35)}…`;
    const box = { x: node.x, y: node.y + drawnRadius(node, scale) + 2 / scale, half: canvas.measureText(label).width / 2 + 3 / scale };
    const overlaps = (other) => Math.abs(other.x - box.x) < other.half + box.half && Math.abs(other.y - box.y) < 15 / scale;
    if (!taken.some(overlaps)) {
      taken.push(box);
      canvas.strokeText(label, box.x, box.y);
      canvas.fillText(label, box.x, box.y);
    }
  }
}

// Setting a property to a new function makes the graph draw itself again.
function redraw() {
  graph.nodeVisibility((node) => isShown(node));
}

function fit() {
  graph.zoomToFit(0, 60);
}

// The panel.

// Build a heading, and a button for each [node, remark] pair.
function nodeList(title, entries) {
  const buttons = entries.slice(0, MAX_LISTED).map(([node, remark]) => {
    const button = element("button", node.title, element("small", remark));
    button.style.setProperty("--role", data.colours[node.role]);
    button.onclick = () => select(node, true);
    return button;
  });
  const elements = [element("h3", title), ...buttons];
  if (entries.length > MAX_LISTED) elements.push(element("p", `and ${entries.length - MAX_LISTED} more`));
  return elements;
}

function nodeDetails(node) {
  const open = element("a", "Open in Obsidian");
  open.href = `obsidian://open?path=${encodeURIComponent(`${data.root}/${node.path}`)}`;
  const strongest = (some) => [...some].sort((a, b) => b.declared - a.declared || a.byPlace - b.byPlace);
  return [
    element("h2", node.title),
    element("p", `${node.path} · ${node.role}${node.freshness === "stale" ? " · stale" : ""}`),
    ...(node.note ? [open] : []),
    ...nodeList(`Links (${node.out.length})`, strongest(node.out).map((link) => [link.target, `${link.forwards} ${link.target.path}`])),
    ...nodeList(`Backlinks (${node.in.length})`, strongest(node.in).map((link) => [link.source, `${link.backwards} ${link.source.path}`])),
  ];
}

function select(node, centre) {
  selected = node;
  history.replaceState(null, "", `#${node ? encodeURIComponent(node.path) : ""}`);
  if (node && centre) {
    followsLayout = false;
    graph.centerAt(node.x, node.y, 400);
    graph.zoom(Math.max(graph.zoom(), 1.5), 400);
  }
  update();
}

// Bring the panel and the highlights up to date with the selection, the search box and the filters.
function update() {
  const words = fold(byId("search").value).split(/\s+/).filter(Boolean);
  const shown = bestConnected.filter(isShown);
  const found = shown.filter((node) => words.every((word) => node.text.includes(word)));
  const withPaths = (some) => some.map((node) => [node, node.path]);
  let details;
  if (selected) {
    details = nodeDetails(selected);
    highlighted = new Set([selected, ...selected.out.map((link) => link.target), ...selected.in.map((link) => link.source)]);
  } else if (words.length) {
    details = nodeList(`Matches (${found.length})`, withPaths(found));
    highlighted = new Set(found);
  } else {
    details = nodeList("Best connected", withPaths(found.slice(0, 12)));
    highlighted = null;
  }
  byId("details").replaceChildren(...details);

  let counts = `${shown.length} of ${nodes.length} files, ${links.length} links`;
  if (data.omitted) counts += `; ${data.omitted} more left out`;
  byId("counts").textContent = counts;
  redraw();
}

for (const name of [...Object.keys(data.colours), "stale", "unlinked"]) {
  const count = nodes.filter((node) => groupsOf(node).includes(name)).length;
  if (count) {
    const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true, name });
    box.style.accentColor = data.colours[name] ?? "gray";
    box.onchange = () => {
      if (box.checked) hiddenGroups.delete(name);
      else hiddenGroups.add(name);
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
for (const type of ["wheel", "pointerdown"]) {
  byId("graph").addEventListener(type, () => (followsLayout = false), { capture: true, passive: true });
}
window.onresize = () => graph.width(byId("graph").clientWidth).height(byId("graph").clientHeight);
window.onresize();
graph.graphData({ nodes, links });
select(nodes.find((node) => `#${encodeURIComponent(node.path)}` === location.hash) ?? null, false);
