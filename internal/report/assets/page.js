"use strict";
// Draws each figure, and makes tables sortable and fit their width. Text from the log
// is only ever read with textContent and painted on a canvas, never parsed.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const valueOf = (cell) => (cell?.dataset.value === undefined ? null : Number(cell.dataset.value));
const shorten = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);

const compact = { notation: "compact", maximumSignificantDigits: 3 };
const tickFormats = {
  count: new Intl.NumberFormat("en-US", compact),
  usd: new Intl.NumberFormat("en-US", { ...compact, style: "currency", currency: "USD" }),
  share: new Intl.NumberFormat("en-US", { style: "percent" }),
};
const dashes = [[], [6, 4], [2, 3]]; // as in the legend, so that lines differ without colour
const barHeight = 32;

function readFigure(figure) {
  const spec = JSON.parse(figure.dataset.chart);
  return {
    ...spec,
    plot: figure.querySelector(".plot"),
    series: all(".legend li", figure).map((item, i) => ({
      name: item.textContent,
      swatch: item.firstChild,
      values: spec.points[i].map((point) => (point.text ? point.value : null)),
      texts: spec.points[i].map((point) => point.text),
    })),
  };
}

function dataset(spec, series, i) {
  const color = getComputedStyle(series.swatch).color;
  const common = { label: series.name, data: series.values, borderColor: color, backgroundColor: color };
  if (spec.kind !== "lines") {
    return { ...common, maxBarThickness: spec.kind === "bars" ? 20 : 56, categoryPercentage: 0.92 };
  }
  // Where there was no traffic, a faint line leads the eye from point to point.
  const gaps = series.values.includes(null);
  const alone = (n) => (series.values[n - 1] ?? series.values[n + 1] ?? null) === null;
  const faint = (alpha) => Chart.helpers.color(color).alpha(alpha).rgbString();
  return {
    ...common,
    order: -i, // a dashed line goes over the solid one, which shows through it
    borderWidth: 2,
    borderJoinStyle: "round",
    borderDash: dashes[i % dashes.length],
    spanGaps: true,
    segment: gaps ? { borderColor: ({ p0, p1 }) => (p0.skip || p1.skip ? faint(0.25) : undefined) } : undefined,
    pointRadius: series.values.map((_, n) => (alone(n) || series.values.length <= 12 ? 2.5 : 0)),
    pointBackgroundColor: color,
    backgroundColor: faint(0.09),
    fill: i === 0 && !gaps && spec.series.length <= 2,
    clip: false,
  };
}

function scales(spec, style) {
  const stacked = spec.kind !== "lines";
  const levels = (spec.marks ?? []).filter((mark) => !mark.between).map((mark) => mark.at * 1.15);
  const values = {
    stacked,
    beginAtZero: true,
    suggestedMax: spec.unit === "share" ? 1 : Math.max(0, ...levels),
    border: { display: false },
    grid: { color: style.borderTopColor, drawTicks: false },
    ticks: {
      maxTicksLimit: 6,
      maxRotation: 0,
      padding: 8,
      precision: spec.unit === "count" ? 0 : undefined,
      callback: (value) => tickFormats[spec.unit].format(value),
    },
  };
  const labels = {
    stacked,
    offset: stacked || spec.labels.length === 1,
    border: { color: style.borderTopColor },
    grid: { display: false },
    ticks: {
      maxRotation: 0,
      autoSkip: spec.kind !== "bars",
      autoSkipPadding: spec.labels.length > 12 ? 28 : 4,
      callback(i) {
        return shorten(spec.labels[i], Math.max(14, Math.floor(this.chart.width / 18)));
      },
    },
  };
  return spec.kind === "bars" ? { x: values, y: labels } : { x: labels, y: values };
}

// marks is a Chart.js plugin that draws a chart's labelled lines.
function marks(spec) {
  return {
    id: "marks",
    afterDatasetsDraw({ ctx, chartArea: area, scales: { x, y } }) {
      const card = getComputedStyle(spec.plot.parentElement);
      ctx.save();
      ctx.font = `600 11px ${Chart.defaults.font.family}`;
      ctx.strokeStyle = ctx.fillStyle = card.color;
      ctx.lineWidth = 1;
      ctx.setLineDash([4, 3]);
      const labels = [];
      for (const mark of spec.marks ?? []) {
        const width = ctx.measureText(mark.label).width;
        const label = { text: mark.label, width };
        ctx.beginPath();
        if (Boolean(mark.between) === (spec.kind === "bars")) {
          const at = y.getPixelForValue(mark.at);
          ctx.moveTo(area.left, at);
          ctx.lineTo(area.right, at);
          Object.assign(label, { x: area.right - width, y: at - 6 });
        } else {
          const at = x.getPixelForValue(mark.at);
          ctx.moveTo(at, area.top);
          ctx.lineTo(at, area.bottom);
          Object.assign(label, { x: Math.max(area.left, Math.min(at - width / 2, area.right - width)), y: area.top - 5 });
        }
        ctx.stroke();
        const meets = (other) => other.y === label.y && other.x < label.x + width + 6 && label.x < other.x + other.width + 6;
        while (labels.some(meets)) label.y += 15;
        labels.push(label);
      }
      // A rim in the card's colour keeps a label readable over the data.
      ctx.setLineDash([]);
      Object.assign(ctx, { strokeStyle: card.backgroundColor, lineWidth: 4, lineJoin: "round" });
      for (const label of labels) {
        ctx.strokeText(label.text, label.x, label.y);
        ctx.fillText(label.text, label.x, label.y);
      }
      ctx.restore();
    },
  };
}

function draw(spec) {
  const canvas = spec.plot.querySelector("canvas");
  const style = getComputedStyle(spec.plot);
  const indexAxis = spec.kind === "bars" ? "y" : "x";
  if (spec.kind === "bars") {
    spec.plot.style.height = `${(spec.labels.length + 1.5) * barHeight}px`;
  }
  Chart.defaults.color = style.color;
  Chart.defaults.font.family = style.fontFamily;
  Chart.defaults.font.size = 11.5;
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, {
    type: spec.kind === "lines" ? "line" : "bar",
    data: { labels: spec.labels, datasets: spec.series.map((series, i) => dataset(spec, series, i)) },
    plugins: [marks(spec)],
    options: {
      indexAxis,
      animation: false,
      maintainAspectRatio: false,
      devicePixelRatio: Math.max(2, devicePixelRatio), // sharp on paper too
      layout: { padding: { top: spec.marks ? 18 : 4, right: 4 } },
      interaction: { mode: "index", axis: indexAxis, intersect: false },
      scales: scales(spec, style),
      plugins: {
        legend: { display: false },
        tooltip: {
          padding: 10,
          boxPadding: 4,
          callbacks: {
            label: (point) => `${point.dataset.label}: ${spec.series[point.datasetIndex].texts[point.dataIndex]}`,
            labelColor: ({ dataset }) => ({ borderColor: dataset.borderColor, backgroundColor: dataset.borderColor }),
          },
        },
      },
    },
  });
}

// makeSortable gives each titled column a button, which sorts one way, then the
// other, then restores the first order. A bill, whose first column has no title,
// keeps its total and what follows it at the foot.
function makeSortable(table) {
  const body = table.tBodies[0];
  const headers = all("th", table);
  const total = headers[0]?.textContent ? null : body.querySelector(".strong")?.parentElement;
  const rows = [...body.rows].slice(0, total?.sectionRowIndex);
  const collator = new Intl.Collator("en", { numeric: true });
  headers.forEach((header, column) => {
    if (rows.length < 2 || !header.textContent) return;
    const numeric = !header.classList.contains("text");
    const byValue = numeric || valueOf(rows[0].cells[column]) !== null;
    const orders = numeric ? ["descending", "ascending", null] : ["ascending", "descending", null];
    const key = (row) => (byValue ? (valueOf(row.cells[column]) ?? -Number.MAX_VALUE) : (row.cells[column]?.textContent ?? ""));
    const compare = (a, b) => (byValue ? key(a) - key(b) : collator.compare(key(a), key(b)));
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const order = orders[(orders.indexOf(header.ariaSort) + 1) % orders.length];
      headers.forEach((other) => (other.ariaSort = other === header ? order : null));
      const sign = { ascending: 1, descending: -1 }[order] ?? 0;
      body.prepend(...rows.toSorted((a, b) => sign * compare(a, b)));
    });
  });
}

// fit stacks a table that is wider than its box, so that no figure is cut.
function fit(box) {
  box.classList.remove("stacked");
  box.classList.toggle("stacked", box.scrollWidth > box.clientWidth);
}

function addTitles(table) {
  const titles = all("th", table).map((header) => header.textContent);
  all("td", table).forEach((cell) => (cell.dataset.title = titles[cell.cellIndex] ?? ""));
}

const fitAll = () => all(".table").forEach(fit);
const specs = all("figure").map(readFigure);
const drawAll = () => specs.forEach(draw);
const dark = matchMedia("(prefers-color-scheme: dark)");
const theme = document.getElementById("theme");

theme.hidden = false;
theme.addEventListener("click", () => {
  const root = document.documentElement.dataset;
  root.theme = (root.theme ? root.theme === "dark" : dark.matches) ? "light" : "dark";
  drawAll();
});
dark.addEventListener("change", drawAll);
matchMedia("print").addEventListener("change", drawAll);
all("table").forEach(addTitles);
all("table").forEach(makeSortable);
addEventListener("resize", fitAll);
addEventListener("toggle", fitAll, true);
drawAll();
fitAll();
