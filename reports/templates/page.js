"use strict";
(() => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const root = document.documentElement;
  const colour = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();
  const chosen = (what) => document.getElementById(what)?.selectedIndex ?? 0;

  // An array's first character is the width of its floats; the rest is base64.
  function decoded(text) {
    const bytes = Uint8Array.from(atob(text.slice(1)), (letter) => letter.charCodeAt(0));
    return Array.from(new (text[0] === "8" ? Float64Array : Float32Array)(bytes.buffer));
  }

  function unpacked(value, key) {
    if (Array.isArray(value)) return value.map((item) => unpacked(item));
    if (key === "color" && typeof value === "string" && value.startsWith("@")) return colour(value.slice(1));
    if (value === null || typeof value !== "object") return value;
    if ("$" in value) return decoded(data.arrays[value.$]);
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, unpacked(item, name)]));
  }

  function themed(given, traces, width) {
    const axis = { gridcolor: colour("rule"), zerolinecolor: colour("muted"), automargin: true, fixedrange: width < 500 };
    const layout = {
      font: { family: getComputedStyle(document.body).fontFamily, size: 11.5, color: colour("muted") },
      hoverlabel: { bgcolor: colour("panel"), bordercolor: colour("rule"), font: { color: colour("ink") }, namelength: 40 },
      margin: { l: 8, r: 12, t: 8, b: 8 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false,
      hovermode: "x unified",
      dragmode: width < 500 ? false : "zoom",
      ...given,
      xaxis: { ...axis, showgrid: false, ...given.xaxis },
      yaxis: { ...axis, ...given.yaxis },
    };
    const positions = traces[0].positions;
    if (positions) {
      const places = positions.labels.map((_, at) => at + positions.first);
      const every = Math.ceil((places.length * 130) / width);
      layout.xaxis.tickvals = places.filter((place) => place % every === 0);
      layout.xaxis.labelalias = Object.fromEntries(places.map((place, at) => [String(place).replace("-", "\u2212"), positions.labels[at]]));
    }
    return layout;
  }

  function legendKey(trace) {
    const key = document.createElement("i");
    key.className = "key";
    if (trace.line) {
      const style = { dot: "dotted", dash: "dashed", dashdot: "dashed" }[trace.line.dash] ?? "solid";
      key.style.borderTop = `${Math.max((trace.line.width ?? 1) * 1.4, 2)}px ${style} ${trace.line.color}`;
    } else {
      const shapes = { "triangle-up": "\u25b2", "triangle-down-open": "\u25bd", diamond: "\u25c6" };
      key.textContent = trace.type ? "\u25a0" : (shapes[trace.marker.symbol] ?? "\u25cf");
      key.style.color = (trace.marker ?? trace.increasing.line).color;
    }
    return key;
  }

  function drawLegend(chart, traces) {
    const labels = [...new Set(traces.map((trace) => trace.label).filter(Boolean))].reverse();
    const buttons = labels.map((label) => {
      const indices = traces.flatMap((trace, at) => (trace.label === label ? [at] : []));
      const button = document.createElement("button");
      button.append(legendKey(traces[indices[0]]), label);
      button.ariaPressed = "true";
      button.onclick = () => {
        const visible = button.ariaPressed === "false";
        button.ariaPressed = String(visible);
        Plotly.restyle(chart, { visible }, indices);
      };
      return button;
    });
    chart.nextElementSibling.replaceChildren(...buttons);
  }

  function draw() {
    const [model, symbol] = [chosen("model"), chosen("symbol")];
    for (const [what, index] of [["model", model], ["symbol", symbol]]) {
      for (const part of document.querySelectorAll(`[data-${what}]`)) part.hidden = part.dataset[what] !== String(index);
    }
    const charts = Object.entries(data.charts).map(([id, spec]) => {
      const chart = document.getElementById(id);
      const traces = unpacked(["/", `${model}/`, `/${symbol}`, `${model}/${symbol}`].flatMap((key) => spec.views[key] ?? []));
      chart.parentElement.hidden = traces.length === 0;
      return { chart, traces, spec };
    });
    for (const { chart, traces, spec } of charts.filter(({ traces }) => traces.length)) {
      const size = { width: chart.clientWidth, height: chart.clientHeight };
      const config = { displayModeBar: false, displaylogo: false, showSendToCloud: false };
      drawLegend(chart, traces);
      Plotly.react(chart, traces, { ...themed(unpacked(spec.layout), traces, size.width), ...size }, config);
    }
  }

  let width = innerWidth;
  addEventListener("resize", () => width !== innerWidth && ((width = innerWidth), draw()));
  addEventListener("change", draw);
  addEventListener("beforeprint", () => (root.classList.add("printing"), draw()));
  addEventListener("afterprint", () => (root.classList.remove("printing"), draw()));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  draw();
})();
