// Draws components/chart.html. As a custom element it follows htmx swaps by itself.
// Text and links come from the chart's table, so they are translated and escaped once.

const LABEL_WIDTH = 72;

/** Each series with `tops`: the running total for bars, its own values for lines. */
function stack(series) {
  let floor = series[0].values.map(() => 0);
  return series.map((one, column) => {
    if (one.style === "bars") floor = floor.map((below, i) => below + (one.values[i] ?? 0));
    return { ...one, column, tops: one.style === "bars" ? floor : one.values };
  });
}

class Chart extends HTMLElement {
  connectedCallback() {
    const drawing = JSON.parse(this.querySelector("script").textContent);
    this.rows = [...this.querySelectorAll("tbody tr")];
    if (!this.rows.length || !drawing.series.length) return;
    this.series = stack(drawing.series);
    this.isRatio = drawing.unit === "ratio";
    this.compact = drawing.compact;
    this.area = this.querySelector(".chart-plot");
    this.tip = this.querySelector(".chart-tip");
    this.legend = [...this.querySelectorAll(".chart-legend li")];
    for (const { column, colour } of this.series) {
      this.legend[column].firstChild.style.color = `var(--k-${colour})`;
    }
    this.resizing = new ResizeObserver(this.draw);
    this.resizing.observe(this.area);
    this.scheme = matchMedia("(prefers-color-scheme: dark)");
    this.scheme.addEventListener("change", this.draw);
  }

  disconnectedCallback() {
    this.resizing?.disconnect();
    this.scheme?.removeEventListener("change", this.draw);
    this.plot?.destroy();
  }

  /** A canvas cannot read custom properties, so the browser resolves them on an element. */
  colour(name) {
    this.area.style.color = `var(--k-${name})`;
    return getComputedStyle(this.area).color;
  }

  draw = () => {
    this.plot?.destroy();
    this.area.replaceChildren();
    // Every bar starts at zero, so the tallest is painted first. Lines go on top.
    const bars = this.series.filter((one) => one.style === "bars").reverse();
    const painted = [...bars, ...this.series.filter((one) => one.style !== "bars")];
    const hasMarks = this.querySelector(".chart-marks") !== null;
    const overhang = Math.max(16, this.rows.at(-1).cells[0].textContent.length * 3); // Half a label.
    const options = {
      width: this.area.clientWidth,
      height: this.area.clientHeight,
      padding: this.compact ? [4, 0, 2, 0] : [hasMarks ? 24 : 10, overhang, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
      scales: {
        x: { time: false, range: [-0.5, this.rows.length - 0.5] },
        y: { range: (_, least, most) => [0, this.isRatio ? 1 : Math.max(1, most * 1.05)] },
      },
      axes: this.axes(),
      series: [{}, ...painted.map((one) => this.look(one))],
      hooks: { draw: [this.drawMarks], setCursor: [this.point] },
    };
    const data = [[...this.rows.keys()], ...painted.map((one) => one.tops)];
    this.plot = new uPlot(options, data, this.area);
    this.plot.over.addEventListener("click", () => this.linkAtCursor()?.click());
  };

  axes() {
    const shared = {
      show: !this.compact,
      stroke: this.colour("muted"),
      font: `11px ${getComputedStyle(this).fontFamily}`,
      ticks: { show: false },
    };
    const number = new Intl.NumberFormat(
      document.documentElement.lang || undefined,
      this.isRatio ? { style: "percent" } : { notation: "compact" },
    );
    const labels = this.rows.map((row) => row.cells[0].textContent);
    const room = Math.max(LABEL_WIDTH, ...labels.map((label) => label.length * 9));
    const step = Math.ceil((labels.length * room) / Math.max(room, this.area.clientWidth));
    const wholeSteps = [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((e) => [1, 2, 5].map((m) => m * 10 ** e));
    return [
      {
        ...shared,
        size: 24,
        grid: { show: false },
        splits: () => [...labels.keys()].filter((i) => (labels.length - 1 - i) % step === 0),
        values: (_, splits) => splits.map((i) => labels[i]),
      },
      {
        ...shared,
        size: 42,
        space: 36,
        incrs: this.isRatio ? [0.25, 0.5, 1] : wholeSteps,
        grid: { stroke: this.colour("line"), width: 1 },
        values: (_, splits) => splits.map(number.format),
      },
    ];
  }

  look({ style, colour, values }) {
    const stroke = this.colour(colour);
    if (style === "bars") {
      const paths = uPlot.paths.bars({ size: [0.72, 48] });
      return { fill: stroke, width: 0, paths, points: { show: false } };
    }
    if (style === "comparison") return { stroke, width: 1.5, dash: [5, 4], points: { show: false } };
    // A value between two gaps has no line to show it.
    const alone = [...values.keys()].filter((i) => values[i - 1] == null && values[i + 1] == null);
    const filter = () => alone.filter((i) => values[i] !== null);
    return { stroke, width: 2, points: { show: false, filter, fill: stroke, size: 6 } };
  }

  drawMarks = ({ ctx, bbox, valToPos }) => {
    const scale = uPlot.pxRatio;
    let freeFrom = 0;
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = this.colour("text");
    ctx.font = `600 ${11 * scale}px ${getComputedStyle(this).fontFamily}`;
    Object.assign(ctx, { lineWidth: scale, textAlign: "center", textBaseline: "bottom" });
    ctx.setLineDash([2 * scale, 3 * scale]);
    this.rows.forEach((row, index) => {
      const label = row.querySelector(".chart-marks")?.textContent;
      if (!label) return;
      const x = valToPos(index, "x", true);
      ctx.beginPath();
      ctx.moveTo(x, bbox.top - 4 * scale);
      ctx.lineTo(x, bbox.top + bbox.height);
      ctx.stroke();
      const half = ctx.measureText(label).width / 2;
      const middle = Math.min(Math.max(x, half), ctx.canvas.width - half);
      if (this.compact || middle - half < freeFrom) return;
      ctx.fillText(label, middle, bbox.top - 6 * scale);
      freeFrom = middle + half + 6 * scale;
    });
    ctx.restore();
  };

  /** The link of the bar under the pointer, or else that of its period. */
  linkAtCursor() {
    const { idx, top } = this.plot.cursor;
    const cells = this.rows[idx]?.cells;
    const height = this.plot.posToVal(top, "y");
    const bar = this.series.find((one) => one.style === "bars" && one.tops[idx] >= height);
    const column = this.series.length === 1 ? 0 : bar?.column;
    return cells?.[column + 1]?.querySelector("a") ?? cells?.[0].querySelector("a");
  }

  point = ({ cursor, over }) => {
    const row = this.rows[cursor.idx];
    this.tip.hidden = !row;
    if (!row) return;
    const heading = document.createElement("strong");
    const labels = [row.cells[0], row.querySelector(".chart-marks")].map((cell) => cell?.textContent);
    heading.textContent = labels.filter(Boolean).join(" · ");
    const lines = this.series.map(({ column }) => {
      const line = document.createElement("div");
      const value = document.createElement("b");
      value.textContent = row.cells[column + 1].textContent;
      line.append(...this.legend[column].cloneNode(true).childNodes, value);
      return line;
    });
    this.tip.replaceChildren(heading, ...lines);
    const x = over.offsetLeft + cursor.left;
    const left = x > this.clientWidth / 2 ? x - this.tip.offsetWidth - 16 : x + 16;
    this.tip.style.left = `${Math.max(0, left)}px`;
    over.classList.toggle("is-link", Boolean(this.linkAtCursor()));
  };
}

customElements.define("k-chart", Chart);
