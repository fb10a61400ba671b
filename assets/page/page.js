// Brings a recorded page to life. Without this script, the page reads as a document.

/** @import {ChartData} from "./chart.js" */
/** @import {RecordedPlace} from "./recording.js" */
/** @import {Wording} from "./rows.js" */
/** @import {StepData} from "./worksheet.js" */
import { Chart } from "./chart.js";
import { all, one } from "./dom.js";
import { Recording } from "./recording.js";
import { Worksheet } from "./worksheet.js";

/**
 * @type {{key: string, wording: Wording, steps: StepData[], places: RecordedPlace[],
 *   charts: (ChartData & {start: number, draws: number[][]})[]}}
 */
const data = JSON.parse(one(document, "#data").textContent ?? "");

/** @type {Map<HTMLElement, Chart>} */
const charts = new Map();
all(document, "section.part").forEach((section, step) => {
  for (const figure of all(section, "figure[data-chart]")) {
    const chart = data.charts[Number(figure.dataset.chart)];
    const recording = new Recording(data.places, chart.draws);
    charts.set(figure, new Chart(figure, chart, data.wording, recording, recording.pathTo(chart.start), data.steps[step].task?.stages));
  }
});
new Worksheet(data.key, data.steps, charts);
// On paper no row can be opened, so those that need a look are printed open.
addEventListener("beforeprint", () => all(document, "details.wrong, details.fragile").forEach((row) => row.setAttribute("open", "")));
document.documentElement.classList.add("scripted");
