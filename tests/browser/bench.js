// From a slider's move to the end of its layout, at the settings that keep the most tokens.

import { launch, neartie, open } from "./rig.js";

neartie("lesson", "temperature", "-o", "page.html");
const browser = await launch();
const { page } = await open(browser, "page.html");
const times = await page.evaluate(() => {
  const [temperature, topP] = ["temperature", "top_p"].map((name) => document.querySelector(`input[name=${name}]`));
  topP.valueAsNumber = topP.max - 1;
  topP.dispatchEvent(new Event("input"));
  return Array.from({ length: 201 }, (_, move) => {
    const start = performance.now();
    temperature.valueAsNumber = Math.round(temperature.max * 0.7) + (move % 2);
    temperature.dispatchEvent(new Event("input"));
    document.querySelector("svg.wide .bar").getBoundingClientRect();
    return performance.now() - start;
  }).sort((a, b) => a - b);
});
console.log(`slider move to layout: median ${times[100].toFixed(1)} ms, 95th percentile ${times[190].toFixed(1)} ms`);
await browser.close();
