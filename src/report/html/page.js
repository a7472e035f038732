// The page. Strings from the data only ever become text nodes. A mask is a string of digits, lane 0 last.

const data = JSON.parse(document.getElementById("data").textContent);
const stage = document.createElement("main");
// What the keys act on: set by the case that is shown.
let keys = {};

function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

function button(selector, action, ...children) {
  return Object.assign(html("button" + selector, ...children), { onclick: action });
}

const table = (heads, rows) => html("table", heads && html("tr", heads.map((head) => html("th", head))), rows.map((row) => html("tr", row.map((cell) => html("td", cell)))));
const verdict = (name) => html("span.verdict." + name, name);
// Messages put names in backquotes.
const prose = (text) => text.split("`").map((part, i) => (i % 2 ? html("code", part) : part));
const lanesOf = (digits) => [...digits].reverse().flatMap((digit, lane) => (digit === "1" ? [lane] : []));

function laneWords(lanes) {
  const starts = lanes.filter((lane, i) => lanes[i - 1] !== lane - 1), ends = lanes.filter((lane, i) => lanes[i + 1] !== lane + 1);
  const ranges = starts.map((start, i) => (start === ends[i] ? start : `${start}-${ends[i]}`));
  return lanes.length ? (lanes.length > 1 ? "lanes " : "lane ") + ranges.join(",") : "";
}

function cells(digits, wrong = "") {
  const node = html("span.cells", [...digits].map((digit, i) => html(`i.${digit === "1" ? "on" : ""}.${wrong[i] === "1" ? "bad" : ""}`)));
  node.style.setProperty("--cell", `${digits.length <= 8 ? 12 : digits.length <= 32 ? 4 : 2}px`);
  node.title = laneWords(lanesOf(digits));
  return node;
}

function scrollWithin(box, node) {
  if (node && (node.offsetTop < box.scrollTop || node.offsetTop + 40 > box.scrollTop + box.clientHeight)) box.scrollTop = node.offsetTop - box.clientHeight / 2;
}

const focusRow = (run) => run.wrong?.row ?? (run.cycle ? run.cycle[1] - 1 : null);
const inCycle = (run, row) => Boolean(run.cycle) && row >= run.cycle[0] && row < run.cycle[1];

// The lanes-by-time grid. Rows far from the start and from the failure fold away, until they are asked for or stepped into.
function drawRows(run, goToRow) {
  const box = html("div.rows.mono"), elements = new Map(), folds = [];
  const focus = focusRow(run) ?? 0, end = run.firstRow + run.rows.length;
  const distinct = run.rows.filter((each, i) => String(each) !== String(run.rows[i - 1])).length;
  if (run.firstRow) box.append(html("div.soft", `${run.firstRow} steps left out`));
  run.rows.forEach(([name, digits], i) => {
    const row = run.firstRow + i, isWrong = run.wrong?.row === row;
    // A spinning lane repeats one row many times. That row stands once, with a count.
    if (i > 0 && String(run.rows[i - 1]) === String(run.rows[i]) && !isWrong && !inCycle(run, row) && run.wrong?.row !== row - 1) {
      const same = elements.get(row - 1);
      same.firstChild.textContent = `${name} ×${(same.times = (same.times ?? 1) + 1)}`;
      if (folds.at(-1)?.end === row) folds.at(-1).end++;
      return elements.set(row, same);
    }
    const element = html(`div.row.${isWrong ? "wrong" : ""}.${inCycle(run, row) ? "looping" : ""}`, html("span.name", name), cells(digits, isWrong ? run.wrong.lanes : ""));
    element.onclick = () => goToRow(row);
    elements.set(row, element);
    if (distinct > 30 && i > 3 && Math.abs(row - focus) > 9) {
      if (folds.at(-1)?.end !== row) {
        const fold = { start: row, hidden: [] };
        box.append((fold.button = button(".fold", () => fold.button.replaceWith(...fold.hidden))));
        folds.push(fold);
      }
      const fold = Object.assign(folds.at(-1), { end: row + 1 });
      fold.button.textContent = `unfold ${fold.hidden.push(element)} rows`;
    } else box.append(element);
    if (isWrong) box.append(html("div.remark", "↑ first wrong step"));
  });
  if (run.wrong?.row === end) box.append(html("div.row.wrong", html("span.name", "stops"), cells("0".repeat(run.lanes), run.wrong.lanes)));
  if (run.cycle) box.append(html("div.remark", "↻ for ever"));
  else if (run.more) box.append(html("div.soft", "and so on"));
  const mark = (row) => {
    folds.find((fold) => row >= fold.start && row < fold.end)?.button.click();
    elements.forEach((element) => element.classList.toggle("current", element === elements.get(row)));
    scrollWithin(box, elements.get(row));
  };
  return { box, mark };
}

function story(result) {
  const lines = result.lines.map(({ place, text, label }) => [html("code.soft", place), html("code", text), prose(label)]);
  return html("div.story." + result.verdict,
    html("p.sentence", verdict(result.verdict), ` on ${result.machine}: `, prose(result.message)),
    result.expected && result.expected !== result.verdict && html("p.verdict", `The file expects ${result.expected}.`),
    result.notes.map((note) => html("p", prose(note))),
    lines.length > 0 && table(null, lines),
    result.replay && html("p", html("span.soft", "Replay: "), html("code", result.replay)));
}

// Shows the block that runs, where each lane was last, and the blocks and edges of an endless loop.
function markGraph({ nodes, edges }, run, row) {
  const names = run.rows.map(([name]) => name), last = [];
  run.rows.slice(0, row - run.firstRow + 1).forEach(([name, digits]) => lanesOf(digits).forEach((lane) => (last[lane] = name)));
  const lap = names.filter((_, i) => inCycle(run, run.firstRow + i));
  for (const { name, element, here } of nodes) {
    element.classList.toggle("current", name === names[row - run.firstRow]);
    element.classList.toggle("looping", lap.includes(name));
    element.classList.toggle("wrong", name === names[run.wrong?.row - run.firstRow]);
    here.textContent = clip(laneWords(last.flatMap((block, lane) => (block === name ? [lane] : []))), 13);
  }
  const lapRows = run.rows.filter((_, i) => inCycle(run, run.firstRow + i));
  const paths = Array.from({ length: run.lanes }, (_, i) => lapRows.filter(([, digits]) => digits[i] === "1").map(([name]) => name));
  const isTaken = (from, to) => paths.some((path) => path.some((name, i) => name === from && path[(i + 1) % path.length] === to));
  for (const { from, to, element } of edges) element.classList.toggle("looping", isTaken(nodes[from].name, nodes[to].name));
}

function stateTable(frame, previous) {
  const rows = [["active", frame.lanes], ...frame.state].map(([name, value], i) => {
    const isNew = previous && i > 0 && !previous.state.some((old) => old[0] === name && old[1] === value);
    return html(`tr.${isNew ? "changed" : ""}.${name === "waits" ? "waits" : /^[01]*\?[01?]*$/.test(value) ? "undefined" : ""}`, html("th", name), html("td", value));
  });
  return html("table.state.mono", rows);
}

function showCase({ name, path, results, runs }) {
  const [storyBox, graphTitle, graphBox, position, stateBox] = ["div", "h2", "div.graph", "span.soft", "div"].map((selector) => html(selector));
  const listing = html("pre.listing"), titleOf = (run) => results[run.result]?.machine ?? (results[0].machine === "output" ? "source" : "reference");
  const unrun = results.filter((_, i) => !runs.some((run) => run.result === i)).map(story);
  let run, frame, graph;
  const frameAt = (row) => (run.frames.findLastIndex((frame) => frame.row <= row) + 1 || 1) - 1;

  function step(to) {
    frame = Math.max(0, Math.min(run.frames.length - 1, to));
    const now = run.frames[frame];
    position.textContent = now ? `step ${frame + 1} of ${run.frames.length}` : "no step";
    [...listing.children].forEach((line, i) => line.classList.toggle("current", Boolean(now) && i >= now.lines[0] && i <= now.lines[1]));
    stateBox.replaceChildren(now ? stateTable(now, run.frames[frame - 1]) : "");
    grids.forEach((grid, i) => grid.mark(runs[i] === run ? now?.row : null));
    if (now) scrollWithin(listing, listing.children[now.lines[0]]);
    if (now && graph) markGraph(graph, run, now.row);
  }

  function choose(number, row) {
    run = runs[(number + runs.length) % runs.length];
    grids.forEach((grid, i) => grid.tab.setAttribute("aria-pressed", runs[i] === run));
    const told = results[run.result] ?? results.find((result) => result.verdict !== "ok") ?? results[0];
    storyBox.replaceChildren(story(told));
    const blocks = run.graph ?? runs[0].graph;
    graph = blocks && drawGraph(blocks);
    graphTitle.textContent = graph ? `Control flow of the ${run.graph && titleOf(run) === "output" ? "output" : "kernel"}` : "";
    graphBox.replaceChildren(graph?.picture ?? "");
    listing.replaceChildren(...run.listing.map((line) => html("div.line", line || " ")));
    const target = row ?? focusRow(run);
    step(target === null ? 0 : row === undefined ? frameAt(target) : run.frames.findIndex((frame) => frame.row >= row));
  }

  const grids = runs.map((each, i) => {
    const tab = button("", () => choose(i), titleOf(each), " ", results[each.result] && verdict(results[each.result].verdict));
    return { tab, ...drawRows(each, (row) => choose(i, row)) };
  });
  stage.replaceChildren(html("h1", name, " ", html("code.soft", path)), ...unrun);
  keys = {};
  if (!runs.length) return;
  keys = {
    ArrowLeft: () => step(frame - 1), ArrowRight: () => step(frame + 1), Home: () => step(0), End: () => step(Infinity),
    ArrowUp: () => choose(runs.indexOf(run) - 1), ArrowDown: () => choose(runs.indexOf(run) + 1), f: () => choose(runs.indexOf(run)),
  };
  const controls = html("div.controls", button("", keys.Home, "first"), button("", keys.ArrowLeft, "← back"), button("", keys.ArrowRight, "on →"), position,
    html("span.soft", "· keys: ← → step, ↑ ↓ machine, Home, End, f failure"));
  position.id = "position";
  stage.append(storyBox, html("div.columns", html("div", graphTitle, graphBox), html("div",
    html("h2", "Lanes by time: a row each time lanes enter a block, with lane 0 on the right"),
    html("div.grids", grids.map(({ tab, box }) => html("div.grid", tab, box))),
    html("h2", "The program, and the machine's state after the marked lines (? is undefined)"),
    controls, html("div.stepper", listing, stateBox))));
  const failing = runs.findIndex((each) => (results[each.result]?.verdict ?? "ok") !== "ok");
  choose(failing >= 0 ? failing : runs.findIndex((each) => each.result !== null));
}

function opener(label, number) {
  return number === null ? label : button("", () => (showCase(data.cases[number]), stage.scrollIntoView()), label);
}

document.body.append(...data.problems.map((problem) => html("p.story.unknown", prose(problem))));
if (data.campaign) {
  const { headline, coverage, groups } = data.campaign;
  const row = (group) => [opener(html("span.verdict." + group.verdict, group.title), group.case), group.count, group.blocks, group.lanes, [html("p", prose(group.message)), html("code.soft", group.replay)]];
  document.body.append(html("h1", headline), html("h2", "What was exercised"), table(null, coverage.map(([topic, line]) => [html("span.soft", topic), line])));
  if (groups.length) document.body.append(html("h2", "Groups of findings, each with its smallest example"), html("div.cases", table(["group", "kernels", "blocks", "lanes", ""], groups.map(row))));
} else if (data.cases.length > 1) {
  const machines = [...new Set(data.cases.flatMap((each) => each.results.map((result) => result.machine)))];
  const verdictOn = (each, machine) => each.results.filter((result) => result.machine === machine).map((result) => verdict(result.verdict));
  const row = (each, number) => [opener(each.name, number), ...machines.map((machine) => verdictOn(each, machine)), html("span.soft", each.path)];
  document.body.append(html("div.cases", table(["kernel", ...machines, "file"], data.cases.map(row))));
}
document.body.append(stage);
const firstShown = data.cases.find((each) => each.results.some((result) => result.verdict !== "ok")) ?? data.cases[0];
if (firstShown) showCase(firstShown);
document.addEventListener("keydown", (event) => {
  if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
});
