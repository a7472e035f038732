// The panels of one kernel. Those that follow the step give their element, and a function that shows a frame.

// Numbered lines, with the label of each of `marks` below its line.
function codePanel({ title, lines }, marks = []) {
  const box = scroller("div.code.mono"), elements = new Map();
  lines.forEach(([number, text], i) => {
    if (i > 0 && lines[i - 1][0] !== number - 1) box.append(html("div.line.soft", html("span.number", "⋮")));
    const labels = [...new Set(marks.filter((mark) => mark.line === number).map((mark) => mark.label))];
    const body = html("span.text", text || " ", labels.map((label) => html("span.label", "↑ ", prose(label))));
    elements.set(number, html(`div.line.${labels.length ? "guilty" : ""}`, html("span.number", number), body));
    box.append(elements.get(number));
  });
  const show = (first, last = first) => {
    elements.forEach((line, number) => line.classList.toggle("current", number >= first && number <= last));
    scrollWithin(box, elements.get(first) ?? elements.get(marks[0]?.line));
  };
  return { element: panel(title, box), show };
}

// What the step reads and writes, and then the other registers that its warp has used last.
function columnsAt(run, index) {
  const frame = run.frames[index], MOST = 8;
  const columns = frame.columns.map(([name, isResult, values]) => ({ name, title: isResult ? `→ ${name}` : name, kind: isResult ? "result" : "read", values }));
  if (frame.memory !== null) columns.unshift({ title: "memory", kind: "result", values: frame.memory });
  for (let i = index - 1; i >= 0 && columns.length < MOST && run.frames[i].step === run.frames[i + 1].step - 1; i--) {
    if (run.frames[i].warp !== frame.warp) continue;
    for (const [name, , values] of [...run.frames[i].columns].reverse()) {
      if (!columns.some((column) => column.name === name)) columns.push({ name, title: name, kind: "earlier", values });
    }
  }
  return columns;
}

// The lanes at fault in one frame, as a list.
function wrongLanes(run, frame) {
  const racing = (run.failure?.race ?? []).filter((access) => access.step === frame.step).map((access) => access.lane);
  return racing.length || run.failure?.step !== frame.step ? racing : lanesOf(run.failure.lanes);
}

function lanesPanel(run, title) {
  const box = scroller("div.values.mono"), isBlock = run.warps.length > 1;
  const show = (index) => {
    const frame = run.frames[index], columns = columnsAt(run, index), wrong = wrongLanes(run, frame);
    const row = (lane) => {
      const value = ({ kind, values }) => html("td." + kind, spelt(run.values[values][run.values[values].length > 1 ? lane : 0] ?? ""));
      const state = laneState(frame, lane), name = isBlock ? run.warps[frame.warp].first + lane : lane;
      return html(`tr.${state}.${wrong.includes(lane) ? "wrong" : ""}`, html("th", html("span.cells", html("i." + state)), name), columns.map(value));
    };
    const scrolled = box.scrollTop, rows = Array.from(frame.lanes, (_, lane) => row(lane));
    box.replaceChildren(table([isBlock ? "thread" : "lane", ...columns.map((column) => html("span." + column.kind, column.title))], rows));
    box.scrollTop = scrolled;
    scrollWithin(box, rows[wrong[0]]?.firstChild);
  };
  return { element: panel(title, box), show };
}

function memoryPanel({ count, words }, title) {
  const box = scroller("div.values.memory.mono");
  const show = () => box.replaceChildren(table(["word", "source", title], words.map(([place, right, wrong]) => [place, spelt(right), html("span.verdict.bad", spelt(wrong))])));
  const listed = count > words.length ? `, and these are the first ${words.length}` : "";
  return { element: panel(`Memory at the end: ${counted(count, "word")} ${count === 1 ? "differs" : "differ"}${listed}`, box), show };
}

function statePanel(run) {
  const box = scroller("div.values.state.mono");
  const show = (index) => {
    const frame = run.frames[index], previous = run.frames.findLast((other, i) => i < index && other.warp === frame.warp);
    const row = ([name, value]) => {
      const isNew = previous && !previous.state.some((old) => old[0] === name && old[1] === value);
      return html(`tr.${isNew ? "changed" : ""}.${name === "waits" ? "waits" : ""}`, html("th", name), html("td", value));
    };
    box.replaceChildren(table(null, frame.state.map(row)));
  };
  return { element: panel("The machine after this instruction (? is undefined)", box), show };
}

// A track for each warp, with its turns, its barriers, and the two accesses of a race.
function timelinePanel(run, placeOf, goTo) {
  const { start, end, turns } = run.timeline, race = run.failure?.race ?? [];
  const at = (selector, step, steps = 0, ...children) => {
    const node = html(selector, ...children), share = (count) => `${(100 * count) / (end - start)}%`;
    Object.assign(node.style, { left: share(step - start) }, steps && { width: share(steps) });
    return node;
  };
  const tracks = run.warps.map(() => html("div.track"));
  for (const [warp, first, steps, hasBarrier] of turns) tracks[warp].append(at(`span.turn.${hasBarrier ? "barrier" : ""}`, first, steps));
  for (const [warp, track] of tracks.entries()) {
    track.onclick = ({ clientX }) => {
      const { left, width } = track.getBoundingClientRect(), step = start + ((clientX - left) / width) * (end - start);
      const nearest = run.frames.filter((frame) => frame.warp === warp).sort((a, b) => Math.abs(a.step + 0.5 - step) - Math.abs(b.step + 0.5 - step))[0];
      if (nearest) goTo(nearest.step);
    };
  }
  const warpAt = (step) => run.frames.find((frame) => frame.step === step).warp;
  const accesses = race.map(({ step, thread, lane }, i) => {
    const frame = run.frames.find((each) => each.step === step), did = run.values[frame.memory];
    // Two marks that would cover each other stand side by side.
    const isCrowded = race.every((access) => warpAt(access.step) === frame.warp) && race[1].step - race[0].step < (end - start) / 16;
    tracks[frame.warp].append(at(`span.access.${isCrowded ? ["left", "right"][i] : ""}`, step + 0.5, 0, i + 1));
    return button(".touch", () => goTo(step), html("span.access", i + 1), ` ${thread} ${did[did.length > 1 ? lane : 0]}, at ${placeOf(frame)}`);
  });
  const box = scroller("div.timeline", run.warps.map(({ name }, warp) => html("div.warp", html("span.soft", name), tracks[warp])));
  const show = (index) => {
    const { step, warp } = run.frames[index];
    box.querySelector(".cursor")?.remove();
    tracks[warp].append(at("span.cursor", step + 0.5));
    scrollWithin(box, tracks[warp]);
  };
  return { element: panel("Warps by time: a bar is a turn, and a black end is a barrier", box, html("div.controls", accesses)), show };
}

// Lanes by time, for one warp of a run. A row that repeats stands once, with a count.
function rowsGrid(run, title, goTo) {
  const box = scroller("div.rows.mono"), cycle = run.failure?.cycle ?? [], elements = new Map();
  const failing = run.frames.find((frame) => frame.step === run.failure?.step);
  let drawnWarp;
  const draw = (warp) => {
    let last;
    box.replaceChildren(run.frames[0].step > 0 ? html("div.soft", "earlier steps are left out") : "");
    elements.clear();
    for (const row of run.rows.filter((each) => each.warp === warp)) {
      const isWrong = row.row === failing?.row, isLooping = cycle.includes(row.row), key = [row.name, row.lanes, isWrong, isLooping].join();
      if (last?.key === key) last.element.firstChild.textContent = `${row.name} ×${++last.times}`;
      else {
        const element = html(`div.row.${isLooping ? "looping" : isWrong ? "failing" : ""}`, html("span.name", row.name), cells(row, isWrong && !isLooping ? run.failure.lanes : ""));
        element.onclick = () => goTo(run.frames.find((frame) => frame.row === row.row).step);
        box.append(element);
        last = { key, element, times: 1 };
      }
      elements.set(row.row, last.element);
    }
    if (cycle.length && failing.warp === warp) box.append(html("div.remark", "↻ for ever"));
    else if (run.isCut || run.frames.at(-1).step + 1 < run.total) box.append(html("div.soft", "and so on"));
  };
  const show = (warp, row) => {
    if (drawnWarp !== warp) draw((drawnWarp = warp));
    elements.forEach((element) => element.classList.toggle("current", element === elements.get(row)));
    scrollWithin(box, elements.get(row ?? failing?.row));
  };
  return { element: html("div.grid", html("h3", title), box), show };
}

// Shows the block that runs, where each live lane is, and the blocks and edges of an endless loop.
function graphPanel(run, blocks, title) {
  const { picture, nodes, edges } = drawGraph(blocks), box = scroller("div.graph", picture);
  const lap = run.rows.filter((row) => run.failure?.cycle.includes(row.row));
  const paths = Array.from(run.frames[0].lanes, (_, lane) => lap.filter((row) => has(row.lanes, lane)).map((row) => row.node));
  const isTaken = ({ from, to }) => paths.some((path) => path.some((node, i) => node === from && path[(i + 1) % path.length] === to));
  for (const edge of edges) edge.element.classList.toggle("looping", isTaken(edge));
  const show = (index) => {
    const frame = run.frames[index], lead = lanesOf(frame.lanes)[0];
    const current = frame.places.find(([, digits]) => has(digits, lead))?.[0] ?? run.rows.find((row) => row.row === frame.row)?.node;
    nodes.forEach(({ element, running, waiting }, node) => {
      const here = lanesOf(frame.places.find(([block]) => block === node)?.[1] ?? "");
      const [runs, waits] = [true, false].map((isActive) => here.filter((lane) => has(frame.lanes, lane) === isActive));
      element.classList.toggle("current", node === current);
      element.classList.toggle("looping", lap.some((row) => row.node === node));
      running.textContent = runs.length ? clip(laneWords(runs), 15) : "";
      waiting.textContent = waits.length ? `${clip(laneWords(waits), 16)} wait${waits.length > 1 ? "" : "s"}` : "";
    });
    scrollWithin(box, nodes[current]?.element);
  };
  return { element: panel(title, box), show };
}
