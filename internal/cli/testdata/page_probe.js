// What browser_test.go asks of a report. Charts and tables are found by their titles.
const probe = (() => {
  const find = (selector, within = document) => [...within.querySelectorAll(selector)];
  const titled = (title) => find("h2, h3").find((h) => h.textContent.trim() === title)?.closest("figure, article, section");
  const chartIn = (figure) => Chart.getChart(figure.querySelector("canvas"));
  const header = (title, name) => find("th", title ? titled(title) : document).find((th) => th.textContent === name);
  const cells = (title, name) => {
    const th = header(title, name);
    return find("tbody tr", th.closest("table")).map((row) => row.cells[th.cellIndex]);
  };
  const frame = () => new Promise(requestAnimationFrame);

  // isDrawn says whether a chart fits its box, and has pixels in some colour of its legend.
  function isDrawn(figure) {
    const canvas = figure.querySelector("canvas");
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", { willReadFrequently: true });
    copy.drawImage(canvas, 0, 0);
    const pixels = new Uint32Array(copy.getImageData(0, 0, canvas.width, canvas.height).data.buffer);
    return canvas.clientWidth <= figure.clientWidth && find(".legend i", figure).some((swatch) => {
      const [r, g, b] = getComputedStyle(swatch).color.match(/\d+/g).map(Number);
      return pixels.includes(new Uint32Array(Uint8Array.of(r, g, b, 255).buffer)[0]);
    });
  }

  return {
    settle: () => frame().then(frame).then(frame),
    texts: (selector) => find(selector).map((node) => node.textContent.trim()),
    column: (title, name) => cells(title, name).map((cell) => cell.textContent),
    values: (title, name) => cells(title, name).map((cell) => Number(cell.dataset.value)),
    sort: (title, name) => header(title, name).querySelector("button").click() ?? 0,
    series: (title, name) => chartIn(titled(title)).data.datasets.find((set) => set.label === name).data,
    undrawn: () => find("figure").filter((figure) => !isDrawn(figure)).map((figure) => figure.querySelector("h3").textContent),
    // cut lists what reaches past its box or the window, with every table of numbers open.
    async cut() {
      find("details").forEach((details) => (details.open = true));
      await probe.settle();
      const outside = (node) => node.getBoundingClientRect().right > innerWidth;
      const overflows = (node) => node.scrollWidth > node.clientWidth + 1;
      return find(".table, td, nav, pre, .tiles dd").filter((node) => outside(node) || overflows(node)).map((node) => node.textContent.slice(0, 80));
    },
    isDark: () => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]) < 128,
    pointOf(title, i) {
      const chart = chartIn(titled(title));
      chart.canvas.scrollIntoView({ block: "center" });
      const box = chart.canvas.getBoundingClientRect();
      return [box.x + chart.scales.x.getPixelForValue(i), box.y + box.height / 2];
    },
    tooltip(title) {
      const { tooltip } = chartIn(titled(title));
      return [...tooltip.title, ...tooltip.body.flatMap((item) => item.lines)];
    },
  };
})()
