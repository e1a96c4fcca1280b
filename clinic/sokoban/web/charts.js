// The training page's two charts. They are drawn at the width that they have, so text stays legible.

const MARGIN = { left: 44, right: 12, top: 8, bottom: 22 }; // pixels

/**
 * Draw `lines`, { class name: a value for each round }, from 0 up to the last of `ticks`.
 * Rounds for which `shaded[round]` is true get a red background.
 */
export function drawChart(svg, { lines, ticks, label, shaded }) {
  const { width, height } = svg.getBoundingClientRect();
  const stride = 2 * Math.ceil(Math.max(shaded.length - 1, 10) / 10); // rounds between labels
  const x = (round) => MARGIN.left + ((width - MARGIN.left - MARGIN.right) * round) / (5 * stride);
  const y = (value) =>
    MARGIN.top + (height - MARGIN.top - MARGIN.bottom) * (1 - value / ticks.at(-1));
  const band = (round) =>
    `<path class="fault" d="M${x(round - 1)} ${y(0)}V${MARGIN.top}H${x(round)}V${y(0)}z"/>`;
  const rule = (tick) =>
    `<path class="grid" d="M${x(0)} ${y(tick)}H${x(5 * stride)}"/>
    <text x="${x(0) - 6}" y="${y(tick) + 4}" text-anchor="end">${label(tick)}</text>`;
  const round = (i) =>
    `<text x="${x(i * stride)}" y="${height - 5}" text-anchor="middle">${i * stride}</text>`;
  const line = ([name, values]) => {
    if (name === "control")
      return `<path class="control" d="M${x(0)} ${y(values[0])}H${x(5 * stride)}"/>`;
    return `<polyline class="${name}" points="${values.map((value, i) => `${x(i)},${y(value)}`).join(" ")}"/>
      <circle class="${name}" cx="${x(values.length - 1)}" cy="${y(values.at(-1))}" r="3.5"/>`;
  };
  svg.innerHTML = [
    ...shaded.map((on, i) => (on && i ? band(i) : "")),
    ...ticks.map(rule),
    ...[0, 1, 2, 3, 4, 5].map(round),
    ...Object.entries(lines)
      .filter(([, values]) => values.length)
      .map(line),
  ].join("");
}
