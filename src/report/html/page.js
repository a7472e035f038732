// The page: the totals, the table of kernels or of a campaign's findings, and one kernel in full.
// The address says which kernel, machine and step are shown, as in `#kernel=reverse&machine=stack&step=12`.

const data = JSON.parse(document.getElementById("data").textContent);
const stage = html("main");
// The table's rows, each with the number of its kernel, its text for the search, and whether it is a failure.
const listed = [];
let kernelKeys = {}, shown;

function open(number, wanted = {}) {
  const kernel = data.cases[(shown = number)], isAmbiguous = data.cases.some((other) => other !== kernel && other.name === kernel.name);
  const moved = (place) => {
    const address = new URLSearchParams({ kernel: kernel.name, ...(isAmbiguous && { row: number + 1 }), ...place });
    try {
      history.replaceState(null, "", "#" + address);
    } catch {
      // A sandboxed frame has no address, and a browser may ration these calls.
    }
  };
  for (const { row, kernel } of listed) row.classList.toggle("current", kernel === number);
  const row = listed.find(({ kernel }) => kernel === number)?.row;
  if (row) scrollWithin(row.closest(".scroller"), row.firstChild);
  kernelKeys = showKernel(stage, kernel, wanted, moved);
}

function openFromAddress() {
  const wanted = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const named = data.cases[wanted.row - 1]?.name === wanted.kernel && wanted.row ? wanted.row - 1 : data.cases.findIndex((kernel) => kernel.name === wanted.kernel);
  const rank = (kernel) => Math.min(...kernel.results.map(urgency), kernel.warnings.length ? 2 : 3);
  const first = data.cases.reduce((best, kernel, i) => (rank(kernel) < rank(data.cases[best]) ? i : best), 0);
  if (data.cases.length) open(named >= 0 ? named : first, named >= 0 ? wanted : {});
}

function listRow(kernel, isFailure, cells) {
  const row = html("tr", cells.map((cell) => html("td", cell)));
  listed.push({ row, kernel, isFailure, text: [...row.children].map((cell) => cell.textContent).join(" ").toLowerCase() });
  return row;
}

function kernelsTable() {
  const hasWarnings = data.cases.some((kernel) => kernel.warnings.length);
  const row = (kernel, number) => {
    const cell = (result) => {
      const node = button(".cell", () => open(number, { machine: result.machine }), verdict(result));
      node.dataset.status = result.status;
      return node;
    };
    const verdicts = data.machines.map((machine) => kernel.results.filter((result) => result.machine === machine).map(cell));
    const warned = hasWarnings ? [kernel.warnings.length ? verdict({ word: counted(kernel.warnings.length, "warning"), tone: "unsure" }) : ""] : [];
    const isFailure = kernel.results.some((result) => result.tone === "bad");
    return listRow(number, isFailure, [button(".name", () => open(number), kernel.name), ...verdicts, ...warned, kernel.launch, kernel.covered, html("span.soft", kernel.path)]);
  };
  return table(["kernel", ...data.machines, ...(hasWarnings ? ["warnings"] : []), "launch", "covered", "file"], data.cases.map(row));
}

function findingsTable(groups) {
  const rows = groups.flatMap(({ title, count, examples }) => examples.map((example) => {
    const name = `kernel ${example.kernel}`, opener = example.case === null ? name : button(".name", () => open(example.case), name);
    const said = html("div.said", prose(example.message), example.case === null && html("p", html("code.soft", example.replay)));
    return listRow(example.case, true, [opener, verdict({ word: title, tone: "bad" }), count, example.blocks, example.lanes, said]);
  }));
  return table(["saved finding", "group", "kernels in it", "blocks", "lanes", ""], rows);
}

// The table under its search box. Gives the actions of its keys.
function addList(list) {
  const search = Object.assign(html("input"), { type: "search", placeholder: "search  /", ariaLabel: "search" });
  const onlyFailures = Object.assign(html("input"), { type: "checkbox" }), count = html("span.count.soft");
  const filter = () => {
    const words = search.value.toLowerCase().split(" ");
    for (const { row, text, isFailure } of listed) row.hidden = (onlyFailures.checked && !isFailure) || !words.every((word) => text.includes(word));
    count.textContent = `${listed.filter(({ row }) => !row.hidden).length} of ${listed.length} shown`;
  };
  const turn = (by) => {
    const ring = listed.filter(({ row, kernel }) => kernel === shown || (!row.hidden && kernel !== null)).map(({ kernel }) => kernel);
    if (ring.length) open(ring[(ring.indexOf(shown) + by + ring.length) % ring.length]);
  };
  const keys = { p: () => turn(-1), n: () => turn(1), "/": () => search.focus() };
  search.oninput = onlyFailures.onchange = filter;
  filter();
  const controls = [search, !data.campaign && html("label", onlyFailures, " failures only"), keyButton("p", "previous", keys.p), keyButton("n", "next", keys.n), count];
  document.body.append(html("div.controls", controls), scroller("div.list", list));
  return keys;
}

document.body.append(html("p.totals", prose(data.totals)), ...data.problems.map((problem) => html("p.story.unsure", prose(problem))));
let listKeys = {};
if (data.campaign) {
  const { options, coverage, groups } = data.campaign;
  const exercised = html("details", html("summary", "What was exercised"), html("dl", coverage.map(([topic, line]) => [html("dt.soft", topic), html("dd", line)])));
  exercised.open = !groups.length;
  document.body.append(html("p.options", html("code", `warpcheck fuzz ${options}`)), exercised);
  if (groups.length) listKeys = addList(findingsTable(groups));
} else if (data.cases.length > 1) listKeys = addList(kernelsTable());
document.body.append(stage);
openFromAddress();
addEventListener("hashchange", openFromAddress);

// The keys that scroll are left to the browser: up, down, space, Home and End, and sideways in a box that has the focus.
document.addEventListener("keydown", (event) => {
  const action = kernelKeys[event.key] ?? listKeys[event.key], { target } = event;
  const scrollsSideways = event.key.startsWith("Arrow") && target.matches?.(".scroller") && target.scrollWidth > target.clientWidth;
  if (!action || event.ctrlKey || event.metaKey || event.altKey || target.type === "search" || scrollsSideways) return;
  event.preventDefault();
  action();
});
