// Drives the pages in this document's frames, for tests/page.rs. Each frame's `data-actions` is a script, in which
// `look` notes what a reader would see, `press` is a key, and `click` and `type` take a selector.

function visit(frame) {
  const view = frame.contentWindow, page = view.document, seen = [];
  const all = (selector) => [...page.querySelectorAll(selector)].filter((node) => node.getClientRects().length);
  const texts = (selector) => all(selector).map((node) => node.textContent.trim());
  const box = (node) => node.getBoundingClientRect();
  // What reaches past the window or past its own box, where no scrolling brings it back.
  const isCut = (node) => !node.parentElement.closest(".scroller") && (box(node).right > view.innerWidth || box(node).left < 0);
  const overflows = (node) => view.getComputedStyle(node).overflowX !== "visible" && !node.matches(".scroller, svg, input") && node.scrollWidth > node.clientWidth + 1;
  const isInSight = (node) => box(node).bottom > box(node.closest(".scroller")).top && box(node).top < box(node.closest(".scroller")).bottom;
  const fill = (state) => all(`.legend i.${state}`).map((node) => view.getComputedStyle(node).background)[0];
  const look = () => seen.push({
    address: view.location.hash, totals: texts(".totals")[0], heading: texts("h1")[0], options: texts(".options")[0],
    sentence: texts(".sentence")[0], story: all(".story")[0]?.className, position: texts(".position")[0],
    current: texts(".line.current"), currentAtFault: all(".line.current.guilty").filter(isInSight).map((node) => node.textContent),
    wrongLanes: texts(".values tr.wrong"), memory: texts(".memory tbody tr"), state: texts(".state tr"), touches: texts(".touch"),
    tracks: all(".track").length, accesses: all(".track .access").length, fills: ["on", "waiting", "idle"].map(fill),
    graph: all("svg g").map((node) => [node.classList.value, ...[".title", ".running", ".waiting"].map((part) => node.querySelector(part).textContent)]),
    listed: texts(".list tbody tr"), statuses: all(".list .cell").map((node) => Number(node.dataset.status)),
    tones: all(".list .cell .verdict").map((node) => `${node.textContent}: ${node.classList[1]}`),
    headerOffset: all(".list th").map((node) => Math.round(box(node).top - box(node.closest(".list")).top))[0],
    width: view.innerWidth, isTooWide: page.documentElement.scrollWidth > view.innerWidth,
    cut: all("body *").filter((node) => isCut(node) || overflows(node)).map((node) => node.outerHTML.slice(0, 80)),
    requests: view.performance.getEntriesByType("resource").length, strays: page.querySelectorAll("img, b").length,
  });
  const press = (key) => page.body.dispatchEvent(new view.KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
  const click = (selector, nth = 0) => all(selector).at(nth).click();
  const type = (selector, value) => Object.assign(all(selector)[0], { value }).dispatchEvent(new view.Event("input"));
  new Function("look", "press", "click", "type", "all", "seen", frame.dataset.actions)(look, press, click, type, all, seen);
  return seen;
}

addEventListener("load", () => {
  const seen = JSON.stringify([...document.querySelectorAll("iframe")].map(visit));
  document.documentElement.textContent = "SEEN" + seen.replace(/[<>&\u00a0]/g, (c) => "\\u00" + c.charCodeAt(0).toString(16)) + "SEEN";
});
