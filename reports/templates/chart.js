const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plain arrays, dates as text and the theme's colours, as plotly takes them.
function forPlotly(value, key) {
  if (value instanceof Float64Array) return Array.from(value, value.dates ? (time) => dateText(time) : undefined);
  if (Array.isArray(value)) return value;
  if (key === "color" && typeof value === "string" && value.startsWith("@")) return themeColour(value.slice(1));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, forPlotly(item, name)]));
}

function legendKey(trace) {
  const key = Object.assign(document.createElement("i"), { className: "key" });
  if (trace.line) {
    const style = { dot: "dotted", dash: "dashed" }[trace.line.dash] ?? "solid";
    key.style.borderTop = `${Math.max(trace.line.width * 1.4, 2)}px ${style} ${trace.line.color}`;
  } else {
    const shapes = { "triangle-up": "\u25b2", "triangle-down-open": "\u25bd", diamond: "\u25c6", x: "\u2716" };
    key.textContent = trace.type ? "\u25a0" : (shapes[trace.marker.symbol] ?? "\u25cf");
    key.style.color = (trace.marker ?? trace.increasing.line).color;
  }
  return key;
}

// At a gap plotly reads out the nearest other date's value. An unseen twin with no gaps speaks for the curve instead.
function withoutBorrowedValues(trace) {
  if (!trace.y.some(Number.isNaN)) return [trace];
  const standIn = trace.y.find(Number.isFinite);
  const y = trace.y.map((value) => (Number.isNaN(value) ? standIn : value));
  const hovertemplate = trace.y.map((value) => (Number.isNaN(value) ? "none" : "%{y}"));
  return [{ ...trace, hoverinfo: "skip" }, { ...trace, y, hovertemplate, opacity: 0, fill: "none" }];
}

class Chart {
  hiddenLabels = new Set();
  range = null; // the part of the x axis in view, or null for all of it

  constructor(element, spec, read) {
    Object.assign(this, { element, spec, read, figure: element.closest("figure") });
    enableZoom(this);
  }

  // Takes up the reader's choices. What was drawn for others is hidden until `draw`.
  choose(chosen, model) {
    const { shared, by_model: byModel, times, layout } = this.spec;
    const own = byModel === null ? [] : Object.hasOwn(byModel, model) ? byModel[model] : null;
    const described = { traces: [...shared, ...(own ?? [])], times, layout };
    const uses = (choice) => JSON.stringify(described).includes(`"$choice":"${choice}"`);
    const subject = JSON.stringify(Object.entries(chosen).filter(([choice]) => uses(choice)));
    if (subject === this.subject && model === this.model) return;
    if (subject !== this.subject) this.range = null;
    Object.assign(this, { subject, model }, own ? this.read(described, chosen) : { traces: [] });
    this.traces = this.traces.filter((trace) => (trace.close ?? trace.y).some((value) => value === value));
    this.figure.hidden = this.traces.length === 0;
    this.element.classList.add("stale");
  }

  get needsDrawing() {
    return !this.figure.hidden && (this.element.classList.contains("stale") || this.width !== this.element.clientWidth);
  }

  draw() {
    this.width = this.element.clientWidth;
    const shown = this.traces.filter((trace) => !this.hiddenLabels.has(trace.label));
    const config = { displayModeBar: false, displaylogo: false, showSendToCloud: false, showTips: false, doubleClick: false };
    const traces = this.times ? this.overTime(shown) : shown.map(forPlotly);
    Plotly.react(this.element, traces, this.fullLayout(traces), config);
    if (!this.listens) this.element.on("plotly_relayout", (change) => zoomedByMouse(this, change));
    this.listens = true;
    if (this.range === null) this.whole = rangeInView(this);
    this.drawLegend();
    this.element.classList.remove("stale");
    this.figure.classList.toggle("zoomed", this.range !== null);
  }

  overTime(traces) {
    const rows = rowsInView(this.times, traces.map((trace) => trace.y), this.range);
    const x = rows.map((row) => dateText(this.times[row]));
    return traces.flatMap((trace) => withoutBorrowedValues({ ...forPlotly({ ...trace, y: null }), x, y: rows.map((row) => trace.y[row]) }));
  }

  fullLayout(traces) {
    const { places, ...given } = forPlotly(this.layout);
    const axis = { gridcolor: themeColour("rule"), zerolinecolor: themeColour("muted"), automargin: true };
    const xaxis = { ...axis, showgrid: false, ...given.xaxis };
    if (this.times) {
      const finest = (unit) => this.times.some((time) => time % unit);
      xaxis.hoverformat = `%Y-%m-%d${finest(1e3) ? " %H:%M:%S.%L" : finest(6e4) ? " %H:%M:%S" : finest(864e5) ? " %H:%M" : ""}`;
    }
    if (this.range) {
      Object.assign(xaxis, { autorange: false, range: xaxis.type === "date" ? this.range.map(dateText) : [...this.range] });
    }
    if (this.times && given.yaxis.type === "log") {
      // A faint baseline that loses everything must not squash the curves that matter.
      const lowest = Math.min(...traces.filter((trace) => !("opacity" in trace)).map((trace) => Math.min(...trace.y.filter((y) => y > 0))));
      if (Number.isFinite(lowest)) given.yaxis.autorangeoptions = { clipmin: lowest / 2 };
      // With more ticks than four over about two decades, plotly labels every digit of each.
      const span = Math.max(...traces.map((trace) => Math.max(...trace.y.filter((y) => y > 0)))) / lowest;
      if (span > 8 && span < 80) given.yaxis.nticks = 4;
    }
    if (places) Object.assign(xaxis, this.namedPlaces(places));
    return {
      font: { family: getComputedStyle(document.body).fontFamily, size: 11.5, color: themeColour("muted") },
      hoverlabel: { bgcolor: themeColour("panel"), bordercolor: themeColour("rule"), font: { color: themeColour("ink") }, namelength: -1 },
      // Room for the usual labels, since plotly draws everything again when it has to widen a margin.
      margin: { l: given.yaxis.title ? 70 : 52, r: given.yaxis2?.overlaying ? 56 : 16, t: 10, b: xaxis.title ? 52 : 36 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false,
      hovermode: "x unified",
      // On a touch screen plotly's own dragging would stop the page from scrolling.
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      width: this.width,
      height: this.element.clientHeight,
      ...given,
      xaxis,
      yaxis: { ...axis, fixedrange: true, ...given.yaxis },
    };
  }

  // Bars stand at whole numbers, which the axis and the tooltip show as dates.
  namedPlaces({ dates, first: [first] }) {
    const last = Math.max(...this.traces.flatMap((trace) => [...trace.x]));
    const places = Array.from({ length: last - first + 1 }, (_, at) => first + at);
    const inView = this.range ? this.range[1] - this.range[0] : places.length;
    const every = Math.ceil((inView * (dates[0].length * 8 + 50)) / this.width);
    return {
      tickvals: places.filter((place) => place % every === 0),
      labelalias: Object.fromEntries(places.map((place, at) => [String(place).replace("-", "\u2212"), dates[at] ?? `+${place}`])),
    };
  }

  drawLegend() {
    const labelled = new Map(this.traces.filter((trace) => trace.label).map((trace) => [trace.label, trace]));
    const buttons = [...labelled].reverse().map(([label, trace]) => {
      const button = Object.assign(document.createElement("button"), { ariaPressed: String(!this.hiddenLabels.has(label)) });
      button.append(legendKey(forPlotly({ ...trace, x: null, y: null })), label);
      button.onclick = () => {
        if (!this.hiddenLabels.delete(label)) this.hiddenLabels.add(label);
        this.draw();
      };
      return button;
    });
    this.figure.querySelector(".keys").replaceChildren(...buttons);
  }
}
