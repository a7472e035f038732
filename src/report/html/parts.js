"use strict";
// What all of the page is built from. Strings from the data only ever become text nodes.
// A mask is a string of digits, with lane 0 last.

// `selector` is a tag and its classes, as in "div.row.current".
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  node.append(...children.flat(2).filter((child) => child || child === 0));
  return node;
}

const button = (selector, action, ...children) => Object.assign(html("button" + selector, ...children), { onclick: action });
const panel = (title, ...children) => html("section.panel", html("h2", title), ...children);
const verdict = ({ word, tone }) => html("span.verdict." + tone, word);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
// Messages put names in backquotes.
const prose = (text) => text.split("`").map((part, i) => (i % 2 ? html("code", part) : part));

// A box that scrolls, by the keys too once it has the focus.
const scroller = (selector, ...children) => Object.assign(html(selector + ".scroller", ...children), { tabIndex: 0 });

function table(heads, rows) {
  const cell = (tag) => (content) => html(tag, content);
  const row = (cells) => (cells instanceof Node ? cells : html("tr", cells.map(cell("td"))));
  return html("table", heads && html("thead", html("tr", heads.map(cell("th")))), html("tbody", rows.map(row)));
}

// Brings `node` into the middle of `box`, unless it is well in sight, and leaves the page where it is.
function scrollWithin(box, node) {
  if (!node) return;
  const [outer, inner] = [box.getBoundingClientRect(), node.getBoundingClientRect()];
  if (inner.top < outer.top + 28 || inner.bottom > outer.bottom - 28) box.scrollTop += inner.top - outer.top - Math.max(8, (outer.height - inner.height) / 2);
  if (inner.width < outer.width && (inner.left < outer.left || inner.right > outer.right)) box.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
}

const has = (digits, lane) => digits[digits.length - 1 - lane] === "1";
const lanesOf = (digits) => [...digits].reverse().flatMap((digit, lane) => (digit === "1" ? [lane] : []));

function laneWords(lanes) {
  const stride = lanes[1] - lanes[0], last = lanes.at(-1);
  if (lanes.length > 3 && stride > 1 && lanes.every((lane, i) => lane === lanes[0] + i * stride)) {
    return stride === 2 ? `${last % 2 ? "odd" : "even"} lanes ${lanes[0]}-${last}` : `lanes ${lanes[0]}, ${lanes[1]}, …, ${last}`;
  }
  const starts = lanes.filter((lane, i) => lanes[i - 1] !== lane - 1), ends = lanes.filter((lane, i) => lanes[i + 1] !== lane + 1);
  const ranges = starts.map((start, i) => (start === ends[i] ? start : `${start}-${ends[i]}`));
  if (ranges.length > 6) return counted(lanes.length, "lane");
  return lanes.length ? (lanes.length > 1 ? "lanes " : "lane ") + ranges.join(", ") : "no lane";
}

const laneState = ({ lanes, waiting }, lane) => (has(lanes, lane) ? "on" : has(waiting, lane) ? "waiting" : "idle");

// One cell a lane, with lane 0 on the right. `step` has the masks `lanes` and `waiting`.
function cells(step, wrong = "") {
  const count = step.lanes.length, cell = (lane) => html(`i.${laneState(step, lane)}.${has(wrong, lane) ? "wrong" : ""}`);
  const node = html("span.cells", Array.from({ length: count }, (_, i) => cell(count - 1 - i)));
  node.style.setProperty("--cell", `${count <= 8 ? 13 : count <= 32 ? 6 : 2.5}px`);
  node.title = laneWords(lanesOf(step.lanes));
  return node;
}

function legend() {
  const entry = (state, words) => html("span.entry", html("span.cells", html("i." + state)), words);
  return html("p.legend.soft", entry("on", "runs"), entry("waiting", "waits, or is switched off"), entry("idle", "has exited"), entry("on.wrong", "at fault"));
}

// Values come as unsigned decimal numbers, and know no type.
const NOTATIONS = {
  unsigned: String,
  signed: (bits) => String(BigInt.asIntN(bits >> 32n ? 64 : 32, bits)),
  hex: (bits) => "0x" + bits.toString(16),
  float(bits) {
    const view = new DataView(new BigUint64Array([bits]).buffer);
    return String(bits >> 32n ? view.getFloat64(0, true) : Number(view.getFloat32(0, true).toPrecision(7)));
  },
};
let notation = "unsigned";

// Each number that stands by itself is a value. An index is in brackets, and the number of a byte follows that word.
const spelt = (text) => text.replace(/(?<=^|(?<!byte) )\d{1,20}(?= |$)/g, (digits) => NOTATIONS[notation](BigInt(digits)));
