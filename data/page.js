// The filter and the flame graph of a triage page. Names are only ever set as text.
"use strict";
const ROW_PIXELS = 22;
const NARROWEST = 0.002; // of the graph's width
const NARROWEST_LABEL = 0.025;
const element = (id) => document.getElementById(id);
const sum = (stacks) => stacks.reduce((total, stack) => total + stack.count, 0);

function parseStack(line) {
  const space = line.lastIndexOf(" ");
  const names = line.slice(0, space).split(";");
  // The start-up code beneath main, or beneath a thread's function, is the same in every stack.
  const start = Math.max(names.indexOf("main"), names.slice(0, -1).indexOf("start_thread") + 1);
  return { names: names.slice(start), count: Number(line.slice(space)) };
}

const buckets = Array.from(document.querySelectorAll(".bucket"), (card) => ({
  card,
  text: card.textContent.toLowerCase(),
  stacks: card.querySelector(".stacks").textContent.split("\n").filter(Boolean).map(parseStack),
}));
let chosen = []; // the names from the graph's root to the function that was clicked

function hue(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return 8 + (hash % 36);
}

function addBox(path, stacks, left, width) {
  const name = path[path.length - 1];
  const box = document.createElement("button");
  const count = sum(stacks);
  box.textContent = width < NARROWEST_LABEL ? "" : name;
  box.title = `${name}: ${count} ${count === 1 ? "crash" : "crashes"}`;
  box.style.cssText =
    `left:${100 * left}%;width:${100 * width}%;top:${(path.length - 1) * ROW_PIXELS}px;--hue:${hue(name)}`;
  box.classList.toggle("ends", stacks.some((stack) => stack.names.length === path.length));
  box.classList.toggle("chosen-path", path.length <= chosen.length);
  box.onclick = () => {
    chosen = path.length === chosen.length ? path.slice(0, -1) : path;
    update();
  };
  element("flame").append(box);
}

// Draws what `path` calls, widest first, and returns the number of rows.
function drawCallees(path, stacks, left, total) {
  const callees = new Map();
  for (const stack of stacks) {
    const name = stack.names[path.length];
    if (name === undefined) continue;
    if (!callees.has(name)) callees.set(name, []);
    callees.get(name).push(stack);
  }
  let rows = path.length;
  for (const [name, group] of [...callees].sort((a, b) => sum(b[1]) - sum(a[1]))) {
    const width = sum(group) / total;
    if (width < NARROWEST) break;
    addBox([...path, name], group, left, width);
    rows = Math.max(rows, drawCallees([...path, name], group, left, total));
    left += width;
  }
  return rows;
}

function update() {
  const words = element("filter").value.toLowerCase().split(/\s+/);
  const onlyNew = element("only-new").checked;
  const isChosen = (stack) => chosen.every((name, depth) => stack.names[depth] === name);
  const stacks = buckets.flatMap((bucket) => {
    const matches = words.every((word) => bucket.text.includes(word)) &&
      (!onlyNew || bucket.card.classList.contains("new"));
    const under = matches ? bucket.stacks.filter(isChosen) : [];
    bucket.card.hidden = !matches || (chosen.length > 0 && under.length === 0);
    return under;
  });
  const shown = buckets.filter((bucket) => !bucket.card.hidden).length;
  const isNarrowed = shown < buckets.length || chosen.length > 0;
  const under = chosen.length ? ` under ${chosen[chosen.length - 1]}` : "";

  element("shown").textContent = isNarrowed ? `${shown} of ${buckets.length}${under}` : "";
  element("reset").hidden = !isNarrowed;
  element("graph").hidden = stacks.length === 0;
  element("flame").replaceChildren();
  element("flame").style.height = `${drawCallees([], stacks, 0, sum(stacks)) * ROW_PIXELS}px`;
}

element("filter").oninput = update;
element("only-new").onchange = update;
element("reset").onclick = () => {
  chosen = [];
  element("filter").value = "";
  element("only-new").checked = false;
  update();
};
element("expand").onclick = (event) => {
  const open = event.target.textContent === "Expand all";
  for (const bucket of buckets) bucket.card.open = open;
  event.target.textContent = open ? "Collapse all" : "Expand all";
};

// A link may name a bucket, as #bucket-ID.
const linked = buckets.find((bucket) => `#${bucket.card.id}` === location.hash);
if (linked) linked.card.open = true;
element("controls").hidden = false;
update();
