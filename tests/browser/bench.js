// How long a slider, a large audit and a GIF take.

import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { folder, launch, neartie, open } from "./rig.js";

neartie("lesson", "temperature", "-o", "page.html");
const browser = await launch();
const { page } = await open(browser, "page.html");
// From a slider's move to the end of its layout, at the settings that keep the most tokens.
const times = await page.evaluate(() => {
  const [temperature, topP] = ["temperature", "top_p"].map((name) => document.querySelector(`input[name=${name}]`));
  topP.valueAsNumber = topP.max - 1;
  topP.dispatchEvent(new Event("input"));
  return Array.from({ length: 201 }, (_, move) => {
    const start = performance.now();
    temperature.valueAsNumber = Math.round(temperature.max * 0.7) + (move % 2);
    temperature.dispatchEvent(new Event("input"));
    document.querySelector(".row .bar").getBoundingClientRect();
    return performance.now() - start;
  }).sort((a, b) => a - b);
});
console.log(`slider move to layout: median ${times[100].toFixed(1)} ms, 95th percentile ${times[190].toFixed(1)} ms`);

// Only the browser is timed here, so the page of an audit of 30 rows gets each of them 100 times.
const rows = Array.from({ length: 30 }, (_, row) => `Ticket ${row}: my parcel ${row % 7 === 0 ? "never came" : "came late"}. Is that good? The answer is,no\n`);
writeFileSync(join(folder, "rows.csv"), `text,label\n${rows.join("")}`);
neartie("audit", "rows.csv", "--column", "text", "--expect", "label", "--labels", "yes,no", "-n", "8", "--save", "rows.json");
neartie("export", "rows.json", "-o", "rows.html");
writeFileSync(join(folder, "rows.html"), readFileSync(join(folder, "rows.html"), "utf8").replace(/<details class="case[^]*<\/details>/, (all) => all.repeat(100)));
const audit = await open(browser, "rows.html");
const [count, opened, ...filtered] = await audit.page.evaluate(async () => {
  const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))));
  const figures = [document.querySelectorAll(".case").length, await painted()];
  for (const filter of ["wrong", "fragile", "all"]) {
    const start = performance.now();
    document.querySelector(`input[value=${filter}]`).click();
    figures.push((await painted()) - start);
  }
  return figures;
});
console.log(`audit of ${count} rows: opens in ${opened.toFixed(0)} ms, and the slowest filter takes ${Math.max(...filtered).toFixed(0)} ms`);
await browser.close();

neartie("generate", "For breakfast I had a cup of", "-n", "1", "--seed", "7", "--save", "work.json");
for (const animation of ["temperature", "draws"]) {
  const start = performance.now();
  neartie("export", "work.json", "--animate", animation, "-o", `${animation}.gif`);
  const megabytes = statSync(join(folder, `${animation}.gif`)).size / 1e6;
  console.log(`GIF of the ${animation}: ${((performance.now() - start) / 1000).toFixed(1)} s, ${megabytes.toFixed(1)} MB`);
}
