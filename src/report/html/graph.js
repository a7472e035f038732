// Draws a control-flow graph in layers, after Sugiyama, Tagawa and Toda: edges that close a cycle are
// turned round, long edges get a point in each layer, and layers are sorted to keep edges apart.

const CHARACTER = 6.7, LINE = 15, GAP_X = 22, GAP_Y = 38;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

const clip = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);

function reversePostOrder(blocks) {
  const seen = new Set(), orders = [];
  for (let root = 0; root < blocks.length; root++) {
    const path = seen.has(root) ? [] : [[root, blocks[root].edges.length]], order = [];
    seen.add(root);
    while (path.length) {
      const top = path.at(-1);
      const next = top[1] > 0 ? blocks[top[0]].edges[--top[1]][0] : void order.push(path.pop()[0]);
      if (next !== undefined && !seen.has(next)) {
        seen.add(next);
        path.push([next, blocks[next].edges.length]);
      }
    }
    orders.push(order.reverse());
  }
  return orders.flat();
}

// Gives each node x and y, and each edge the chain of nodes that it runs through, from the top down.
function layOut(blocks, nodes) {
  const order = reversePostOrder(blocks), rank = new Map(order.map((block, place) => [block, place]));
  const edges = order.flatMap((from) => blocks[from].edges.map(([to, label]) => ({ from, to, label, back: rank.get(to) <= rank.get(from) })));
  for (const { from, to, back } of edges) if (!back) nodes[to].layer = Math.max(nodes[to].layer, nodes[from].layer + 1);
  const layers = [], place = (node) => ((layers[node.layer] ??= []).push(node), node);
  order.forEach((block) => place(nodes[block]));
  for (const edge of edges.filter(({ from, to }) => from !== to)) {
    const [top, bottom] = [nodes[edge.from], nodes[edge.to]].sort((a, b) => a.layer - b.layer);
    edge.upwards = top !== nodes[edge.from];
    edge.chain = [top];
    for (let layer = top.layer + 1; layer < bottom.layer; layer++) edge.chain.push(place({ layer, width: 0, height: 0, above: [], below: [] }));
    edge.chain.push(bottom);
    edge.chain.slice(1).forEach((node, i) => (node.above.push(edge.chain[i]), edge.chain[i].below.push(node)));
  }
  const spacing = (left, right) => left.width / 2 + (left.loops ? 26 : 0) + GAP_X + right.width / 2;
  for (const layer of layers) layer.forEach((node, i) => (node.x = i ? layer[i - 1].x + spacing(layer[i - 1], node) : 0));
  for (let sweep = 0; sweep < 21; sweep++) {
    for (const layer of sweep % 2 ? [...layers].reverse() : layers) {
      for (const node of layer) {
        const near = sweep > 12 ? [...node.above, ...node.below] : sweep % 2 ? node.below : node.above;
        node.wish = near.length ? near.reduce((sum, other) => sum + other.x, 0) / near.length : node.x;
      }
      if (sweep <= 12) layer.sort((a, b) => a.wish - b.wish);
      // The mean of packing from the left and from the right keeps the spacing, and favours neither side.
      const left = layer.map((node) => node.wish), right = [...left];
      for (let i = 1, j = layer.length - 2; j >= 0; i++, j--) {
        left[i] = Math.max(left[i], left[i - 1] + spacing(layer[i - 1], layer[i]));
        right[j] = Math.min(right[j], right[j + 1] - spacing(layer[j], layer[j + 1]));
      }
      layer.forEach((node, i) => (node.x = (left[i] + right[i]) / 2));
    }
  }
  const all = layers.flat(), margin = Math.min(...all.map((node) => node.x - node.width / 2)) - 8;
  let y = 8;
  for (const layer of layers) {
    const height = Math.max(...layer.map((node) => node.height));
    layer.forEach((node) => Object.assign(node, { x: node.x - margin, y, floor: y + height }));
    y += height + GAP_Y;
  }
  return { edges, width: Math.max(...all.map((node) => node.x + node.width / 2)) + 44, height: y - GAP_Y + 8 };
}

// Spreads the edges on one side of a block along it, in the order of their other ends.
function port(node, edge, edges, side) {
  const [own, other] = side === "bottom" ? [0, 1] : [-1, -2];
  const sharing = edges.filter(({ chain }) => chain?.at(own) === node).sort((a, b) => a.chain.at(other).x - b.chain.at(other).x);
  return node.x + node.width * ((sharing.indexOf(edge) + 1) / (sharing.length + 1) - 0.5);
}

function route(edge, edges, nodes) {
  if (!edge.chain) {
    const { x, y, width, height } = nodes[edge.from], [right, middle] = [x + width / 2, y + height / 2];
    return { path: `M${right},${middle + 9} c30,12 30,-30 0,-18`, label: [right + 26, middle + 4] };
  }
  const [top, bottom] = [edge.chain[0], edge.chain.at(-1)], start = port(top, edge, edges, "bottom");
  const points = [[start, top.y + top.height], [start, top.floor]];
  for (const node of edge.chain.slice(1, -1)) points.push([node.x, node.y], [node.x, node.floor]);
  points.push([port(bottom, edge, edges, "top"), bottom.y]);
  if (edge.upwards) points.reverse();
  const curves = points.slice(1).map(([x, y], i) => {
    const [fromX, fromY] = points[i], middle = (fromY + y) / 2;
    return y === fromY && x === fromX ? "" : `C${fromX},${middle} ${x},${middle} ${x},${y}`;
  });
  return { path: `M${points[0]} ${curves.join(" ")}`, label: [points[0][0] + 4, points[0][1] + (edge.upwards ? -4 : 11)] };
}

// Gives the picture, and each block's and each edge's element, so that the page can mark them.
function drawGraph(blocks) {
  const most = blocks.length <= 5 ? 7 : blocks.length <= 12 ? 3 : 0;
  const nodes = blocks.map(({ name, code, edges }, id) => {
    const lines = (code.length > most ? (most ? ["…", ...code.slice(1 - most)] : []) : code).map((line) => clip(line, 34));
    const characters = Math.max(clip(name, 22).length * 1.1 + 16, ...lines.map((line) => line.length));
    const size = { width: characters * CHARACTER + 16, height: (lines.length + 2) * LINE + 10 };
    return { ...size, lines, layer: 0, above: [], below: [], loops: edges.some(([to]) => to === id) };
  });
  const { edges, width, height } = layOut(blocks, nodes);
  const tip = { id: "tip", viewBox: "0 0 10 10", refX: 9, refY: 5, markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse", orient: "auto" };
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, style: `width: ${width}px; max-width: max(100%, ${0.75 * width}px)`, role: "img", "aria-label": "control-flow graph" }, svg("marker", tip, svg("path", { d: "M0,0 L10,5 L0,10z" })));
  for (const edge of edges) {
    const { path, label: [x, y] } = route(edge, edges, nodes);
    edge.element = svg("path", { d: path, "marker-end": "url(#tip)", "stroke-dasharray": edge.label === "call" ? "4 3" : "none" });
    picture.append(edge.element, svg("text", { x, y, class: "label" }, edge.label));
  }
  const drawn = nodes.map(({ x, y, width, height, lines }, id) => {
    const lanes = (kind, y) => svg("text", { x: width - 8, y, class: kind, "text-anchor": "end" });
    const [running, waiting] = [lanes("running", 17), lanes("waiting", height - 8)];
    const element = svg("g", { transform: `translate(${x - width / 2},${y})` },
      svg("title", {}, [blocks[id].name + ":", ...blocks[id].code].join("\n")),
      svg("rect", { width, height }),
      svg("text", { x: 8, y: 17, class: "title" }, clip(blocks[id].name, 22)), running, waiting,
      ...lines.map((line, i) => svg("text", { x: 8, y: 17 + (i + 1) * LINE, class: "code" }, line)));
    picture.append(element);
    return { element, running, waiting };
  });
  return { picture, nodes: drawn, edges };
}
