// Reads what reports/encoding.py writes.
async function unpackPage(packed) {
  const letters = atob(packed.bytes);
  const zipped = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) zipped[at] = letters.charCodeAt(at);
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const decoded = new Map();

  function decode({ $at, planes, length, json, floats, dates, unit = 1, divisor = 1 }) {
    if (json) return JSON.parse(new TextDecoder().decode(bytes.subarray($at, $at + length)));
    const values = new Float64Array(length);
    const bits = new Int32Array(1);
    const float = new Float32Array(bits.buffer);
    let whole = 0;
    for (let at = 0; at < length; at++) {
      let code = 0;
      for (let plane = planes - 1; plane >= 0; plane--) code = code * 256 + bytes[$at + plane * length + at];
      whole += code % 2 ? (code - 1) / 2 : -code / 2;
      bits[0] = whole;
      values[at] = code === 0 ? NaN : floats ? float[0] : (whole * unit) / divisor;
    }
    return Object.assign(values, { dates });
  }

  // `value` with its arrays read, each cut to the piece for the option that `chosen` gives for its choice.
  function read(value, chosen) {
    if (Array.isArray(value)) return value.map((item) => read(item, chosen));
    if (value === null || typeof value !== "object") return value;
    if ("$at" in value) {
      const key = JSON.stringify(value);
      if (!decoded.has(key)) decoded.set(key, decode(value));
      return decoded.get(key);
    }
    if ("$choice" in value) {
      const [values, stops, option] = [read(value.values), read(value.stops), chosen[value.$choice] ?? 0];
      return Object.assign(values.slice(stops[option - 1] ?? 0, stops[option]), { dates: values.dates });
    }
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, read(item, chosen)]));
  }

  return { content: packed.content, read };
}

// As text, since plotly would move a number of milliseconds into the reader's time zone.
function dateText(milliseconds) {
  return new Date(milliseconds).toISOString().replace("T", " ").replace(/( 00:00:00)?\.000Z|Z/, "");
}

function firstAtOrAfter(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The rows to draw for a range of times: all of them or, if they are too many, every curve's highest and lowest in
// each short stretch. All curves are drawn at the same rows, so one tooltip holds one date.
function rowsInView(times, curves, range) {
  const MOST_ROWS = 10000;
  const start = range ? Math.max(firstAtOrAfter(times, range[0]) - 1, 0) : 0;
  const stop = range ? Math.min(firstAtOrAfter(times, range[1]) + 1, times.length) : times.length;
  if (stop - start <= MOST_ROWS) return Array.from({ length: stop - start }, (_, at) => start + at);
  const length = Math.ceil((stop - start) / Math.min(1500, MOST_ROWS / 2 / curves.length));
  const rows = new Set([start, stop - 1]);
  for (const values of curves) {
    for (let first = start; first < stop; first += length) {
      let [high, low] = [first, first];
      for (let at = first, end = Math.min(first + length, stop); at < end; at++) {
        if (values[at] > values[high] || Number.isNaN(values[high])) high = at;
        if (values[at] < values[low] || Number.isNaN(values[low])) low = at;
      }
      rows.add(high).add(low);
    }
  }
  return [...rows].sort((one, other) => one - other);
}
