const MARGIN = 10, SPAN = 1180, CHARACTER = 7.3;
const frames = [...document.querySelectorAll("g")].map((group) => ({
  group,
  rect: group.querySelector("rect"),
  text: group.querySelector("text"),
  fill: group.querySelector("rect").getAttribute("fill"),
  name: group.dataset.name,
  left: +group.dataset.left,
  count: +group.dataset.count,
  depth: +group.dataset.depth,
}));

function zoom(focus) {
  for (const frame of frames) {
    const left = Math.max(frame.left, focus.left);
    const right = Math.min(frame.left + frame.count, focus.left + focus.count);
    frame.group.style.display = right > left ? "" : "none";
    if (right <= left) continue;
    const x = MARGIN + ((left - focus.left) / focus.count) * SPAN;
    const width = ((right - left) / focus.count) * SPAN;
    const room = Math.floor((width - 4) / CHARACTER);
    frame.group.style.opacity = frame.depth < focus.depth ? 0.5 : 1;
    frame.rect.setAttribute("x", x);
    frame.rect.setAttribute("width", width);
    frame.text.setAttribute("x", x + 3);
    frame.text.textContent =
      frame.name.length <= room ? frame.name : room > 3 ? frame.name.slice(0, room - 2) + ".." : "";
  }
}

for (const frame of frames) {
  frame.group.style.cursor = "pointer";
  frame.group.addEventListener("click", () => zoom(frame));
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") zoom(frames[0]);
  if (event.key !== "/") return;
  event.preventDefault();
  const wanted = (prompt("Highlight functions that contain:") || "").toLowerCase();
  for (const frame of frames) {
    frame.rect.setAttribute("fill", wanted && frame.name.toLowerCase().includes(wanted) ? "#7cc4ff" : frame.fill);
  }
});
