function chartTheme() {
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const [card, ink, line] = ["--card", "--ink", "--line"].map(colour);
  const axis = { gridcolor: line, linecolor: line, zeroline: false, automargin: true, title: { standoff: 8 } };
  const control = { bgcolor: line, bordercolor: line };
  return {
    data: { heatmap: [{ textfont: { color: ink } }] },
    layout: {
      paper_bgcolor: card,
      plot_bgcolor: card,
      font: { family: "system-ui, sans-serif", color: ink, size: 12 },
      margin: { l: 10, r: 10, t: 28, b: 10 },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemsizing: "constant" },
      hovermode: "closest",
      xaxis: axis,
      yaxis: axis,
      sliderdefaults: control,
      updatemenudefaults: { ...control, showactive: false },
    },
  };
}

function drawCharts() {
  for (const chart of document.querySelectorAll(".chart")) {
    const figure = JSON.parse(chart.nextElementSibling.textContent);
    figure.layout.template = chartTheme();
    // The buttons are listed so that none that sends data anywhere can appear.
    const modeBarButtons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
    Plotly.newPlot(chart, { ...figure, config: { responsive: true, displaylogo: false, modeBarButtons } });
  }
}

function sortBy(header) {
  const before = header.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : header.classList.contains("number");
  for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const body = header.closest("table").tBodies[0];
  const rank = (row) => Number(row.cells[header.cellIndex].dataset.rank) * (descending ? -1 : 1);
  body.append(...[...body.rows].sort((a, b) => rank(a) - rank(b)));
}

// Plotly reports a paused animation as a promise that is rejected with no reason.
addEventListener("unhandledrejection", (event) => event.reason === undefined && event.preventDefault());
drawCharts();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
for (const header of document.querySelectorAll("th")) header.addEventListener("click", () => sortBy(header));
