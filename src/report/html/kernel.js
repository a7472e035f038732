// One kernel: its sentences, and a stepper through each of its runs.

function story(result) {
  const expectation = result.expected && (result.status ? `The file expects ${result.expected} here.` : "The file expects this.");
  return html("div.story." + result.tone,
    html("p.sentence", verdict(result), ` on ${result.machine}: `, prose(result.message)),
    expectation && html("p", expectation),
    result.notes.map((note) => html("p.note", prose(note))),
    result.replay && html("p.note", html("span.soft", "Replay: "), html("code", result.replay)));
}

function warningStory({ word, message, input }) {
  return html("div.story.unsure",
    html("p.sentence", verdict({ word: "warning", tone: "unsure" }), `: ${word} on a guessed input: `, prose(message)),
    html("p.note", `Input: ${clip(input, 300)}`), html("p.note.soft", "With --strict it is a finding, which can be stepped through."));
}

// A panel for each of the kernel's files and sources. `show` takes a line of the file before, and one of the file after.
function codePanels({ panes = {}, origins, isComparison }, marks) {
  const own = marks.map((mark) => ({ ...mark, pane: isComparison ? mark.side : "before" }));
  const inSource = own.filter(({ pane, line }) => pane === "before" && origins?.[line]).map(({ line, label }) => ({ pane: origins[line][0], line: origins[line][1], label }));
  const panels = Object.entries(panes).map(([key, pane]) => [key, codePanel(pane, [...own, ...inSource].filter((mark) => mark.pane === key))]);
  const show = (lines) => {
    const [sourceKey, sourceLine] = origins?.[lines.before] ?? [];
    for (const [key, each] of panels) each.show(key === sourceKey ? sourceLine : lines[key]);
  };
  return { elements: panels.map(([, each]) => each.element), show };
}

const TONES = ["bad", "expected", "unsure", "good"];
const urgency = (result) => TONES.indexOf(result?.tone ?? "good");

// Draws `kernel` on `stage`, at the machine and the step that are `wanted`, or else at its failure. `moved` hears of
// each step. Gives the actions of the keys.
function showKernel(stage, kernel, wanted, moved) {
  const { results, warnings, isComparison } = kernel, runs = (kernel.runs ?? []).filter((each) => each.frames.length);
  const facts = [kernel.path, kernel.launch, kernel.covered].filter(Boolean).join(" · ");
  const unrun = results.filter((_, i) => !runs.some((each) => each.result === i));
  const warned = warnings.flatMap((warning) => warning.marks.map((mark) => ({ ...mark, label: `warning: ${warning.word} ${mark.label}` })));
  stage.replaceChildren(html("h1", kernel.name, " ", html("span.facts.soft", facts)));
  if (!runs.length) {
    const code = codePanels(kernel, [...results.flatMap((result) => result.marks), ...warned]);
    const saying = (result) => result.word + result.message;
    const distinct = [...new Set(results.map(saying))].map((words) => results.filter((result) => saying(result) === words));
    const told = distinct.map((same) => story({ ...same[0], machine: same.map((result) => result.machine).join(", ") }));
    stage.append(...told, ...warnings.map(warningStory), html("div.panels", code.elements));
    if (!kernel.panes) stage.append(html("p.soft", "This page has too many kernels to show the code of each. Add --html to the command that replays it."));
    code.show({});
    moved({});
    return {};
  }

  const titleOf = (each) => (!isComparison ? results[each.result]?.machine ?? "reference" : each.side === "before" ? "source" : results[each.result].machine.replace("reference", "output"));
  const failing = runs.filter((each) => each.result !== null).sort((a, b) => urgency(results[a.result]) - urgency(results[b.result]))[0] ?? runs[0];
  const [storyBox, body, position] = [html("div"), html("div"), html("span.position")];
  let run, index, follow;

  function placeOf(frame) {
    const [key, line] = (run.side === "before" && kernel.origins[frame.line]) || [];
    return key ? `${key.replace("source:", "")}:${line}` : `line ${frame.line}`;
  }

  function step(to) {
    index = Math.max(0, Math.min(run.frames.length - 1, to));
    const frame = run.frames[index], isFailure = frame.step === run.failure?.step;
    const who = (run.warps.length > 1 ? `${run.warps[frame.warp].name}, ` : "") + laneWords(lanesOf(frame.lanes));
    position.replaceChildren(`step ${frame.step + 1} of ${run.total}${run.isCut ? " or more" : ""}: ${who}${frame.line ? ` at ${placeOf(frame)}` : ""}`,
      isFailure ? html("span.verdict.bad", results[run.result] ? " · the failure" : " · at the failure") : "");
    follow(frame);
    moved({ machine: titleOf(run), step: frame.step + 1 });
  }

  // The nearest step that is kept.
  const goTo = (number) => step(run.frames.reduce((best, frame, i) => (Math.abs(frame.step - number) < Math.abs(run.frames[best].step - number) ? i : best), 0));
  const grids = runs.map((each) => rowsGrid(each, titleOf(each), (number) => choose(each, number)));
  const tabs = runs.map((each) => button(".tab", () => choose(each), titleOf(each), " ", results[each.result] && verdict(results[each.result])));

  function choose(next, number) {
    run = next;
    tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", runs[i] === run));
    const told = results[run.result] ?? results[failing.result], twin = run.twin?.failure && run.twin;
    storyBox.replaceChildren(told ? story(told) : "");
    const code = codePanels(kernel, [...(told?.marks ?? []), ...warned]), blocks = kernel.graphs[run.graph];
    const listing = run.listing && codePanel({ title: `The program for ${titleOf(run)}`, lines: run.listing });
    const twinLanes = twin && lanesPanel(twin, "Each lane in the source, where the two part");
    const timeline = run.timeline && timelinePanel(run, placeOf, goTo);
    const lanes = lanesPanel(run, "Each lane: what this step reads, → what it writes, and earlier values");
    const memory = run.memory && memoryPanel(run.memory, titleOf(run));
    const state = run.frames.some((frame) => frame.state.length) && statePanel(run);
    const graph = blocks && graphPanel(run, blocks, `Control flow of the ${run.graph === "after" ? "output" : "kernel"}`);
    const rows = { element: panel("Lanes by time: a row for each basic block, with lane 0 on the right", html("div.grids", grids.map((grid) => grid.element)), legend()) };
    const line = (...panels) => html("div.panels", panels.flat().filter(Boolean).map((each) => each.element ?? each));
    // A comparison has its two sides next to each other. Otherwise the lanes stand beside the user's own code.
    const [own, ...others] = code.elements;
    const middle = isComparison ? [line(code.elements), line(twinLanes, lanes), line(listing, memory, state)]
      : twin ? [line(own, listing), line(twinLanes, lanes), line(others, memory, state)]
      : [line(own, lanes), line(others, listing, state)];
    body.replaceChildren(line(timeline), ...middle, line(rows, graph));
    follow = (frame) => {
      // An instruction that only the machine has stays at the last line of the kernel, or if it fails, at the line at fault.
      const atFault = frame.step === run.failure?.step && told?.marks.find((mark) => !isComparison || mark.side === run.side);
      const line = frame.line || atFault?.line || run.frames.findLast((other, i) => i <= index && other.warp === frame.warp && other.line)?.line;
      code.show({ before: twin?.frames[0]?.line, [run.side]: line });
      listing?.show(...(frame.code ?? []));
      twinLanes?.show(0);
      for (const each of [timeline, lanes, memory, state, graph]) if (each) each.show(index);
      grids.forEach((grid, i) => grid.show(Math.min(frame.warp, runs[i].warps.length - 1), runs[i] === run ? frame.row : undefined));
    };
    goTo(number ?? run.failure?.step ?? 0);
  }

  const turn = (by) => choose(runs[(runs.indexOf(run) + by + runs.length) % runs.length]);
  const notations = Object.keys(NOTATIONS), respell = () => {
    notation = notations[(notations.indexOf(notation) + 1) % notations.length];
    buttons.at(-1).firstChild.textContent = `values: ${notation} `;
    step(index);
  };
  const actions = [
    ["g", "first", () => step(0)],
    ["ArrowLeft", "back", () => step(index - 1)],
    ["ArrowRight", "on", () => step(index + 1)],
    ["G", "last", () => step(Infinity)],
    ["f", "failure", () => (run.failure ? goTo(run.failure.step) : choose(failing))],
    ["m", "machine", () => turn(1)],
    ["v", `values: ${notation}`, respell],
  ];
  const buttons = actions.map(([key, words, action]) => keyButton(key, words, action));
  stage.append(storyBox, ...unrun.map(story), ...warnings.map(warningStory), html("nav", html("div.controls", tabs), html("div.controls", buttons, position)), body);
  const asked = runs.find((each) => titleOf(each) === wanted.machine);
  choose(asked ?? failing, Number(wanted.step) > 0 ? wanted.step - 1 : undefined);
  return Object.fromEntries(actions.map(([key, , action]) => [key, action]));
}

function keyButton(key, words, action) {
  const node = button("", action, `${words} `, html("kbd", { ArrowLeft: "←", ArrowRight: "→" }[key] ?? key));
  node.dataset.key = key;
  return node;
}
