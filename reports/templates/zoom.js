// Charts zoom along x: by dragging a mouse, by pinching, or with their buttons. A zoomed chart pans under one finger.
const xAxisOf = (chart) => chart.element._fullLayout.xaxis;
const rangeInView = (chart) => xAxisOf(chart).range.map((end) => xAxisOf(chart).r2l(end));

// Shows `share` times as much of the axis as `from` does, with the point at `anchor` of the width moved to `to`.
function zoom(chart, share, anchor = 0.5, to = anchor, from = rangeInView(chart)) {
  const [first, last] = chart.whole;
  const [start, stop] = from.map((end) => (end - first) / (last - first));
  const width = Math.max((stop - start) * share, 1e-7);
  const left = Math.min(Math.max(start + anchor * (stop - start) - to * width, 0), 1 - width);
  chart.range = width > 0.999 ? null : [left, left + width].map((end) => first + end * (last - first));
  chart.draw();
}

function zoomedByMouse(chart, change) {
  if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change || "xaxis.range" in change)) return;
  chart.range = rangeInView(chart);
  chart.draw();
}

function enableZoom(chart) {
  if (chart.spec.layout.xaxis?.fixedrange) return;
  const reset = () => ((chart.range = null), chart.draw());
  const actions = {
    earlier: () => zoom(chart, 1, 0, 0.5),
    later: () => zoom(chart, 1, 0.5, 0),
    in: () => zoom(chart, 0.4),
    out: () => zoom(chart, 2.5),
    all: reset,
  };
  for (const button of chart.figure.querySelectorAll("[data-zoom]")) button.onclick = actions[button.dataset.zoom];
  chart.element.addEventListener("dblclick", reset);

  let gesture = null;
  function fingers(event) {
    const left = chart.element.getBoundingClientRect().left + xAxisOf(chart)._offset;
    const [one, other = one] = event.touches;
    const apart = Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
    return { middle: ((one.clientX + other.clientX) / 2 - left) / xAxisOf(chart)._length, apart };
  }
  chart.element.addEventListener("touchstart", (event) => (gesture = { ...fingers(event), range: rangeInView(chart) }), { passive: true });
  chart.element.addEventListener("touchend", () => (gesture = null));
  chart.element.addEventListener("touchmove", (event) => {
    if (!gesture || (event.touches.length === 1 && chart.range === null)) return;
    const now = fingers(event);
    zoom(chart, gesture.apart / now.apart, gesture.middle, now.middle, gesture.range);
  }, { passive: true });
}
