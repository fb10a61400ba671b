// A lesson on a page, as a worksheet.

import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { PHONE, folder, launch, neartie, open, overflow } from "./rig.js";

const browser = await launch();
after(() => browser.close());
const LESSONS = ["basics", "temperature", "filters", "greedy", "ties", "bias", "facts", "determinism", "chat", "fragile", "loop", "beams", "layers", "bits"];

/** Does what a step says, as a reader would. Gives false if it asks for nothing. */
async function doStep(section) {
  const say = await section.locator(".say").textContent();
  const chart = section.locator("> figure");
  if ((await section.locator(".answer").count()) === 0) return false;
  assert.ok(!(await section.locator(".then").isVisible()));
  if (await section.locator(".choice").count()) {
    assert.equal(await section.locator("input:visible, .draw:visible, button.row:enabled:visible").count(), 0);
    await section.locator(".choice").first().tap();
  } else if (await section.locator(".written").count()) {
    await section.locator(".written").fill("In a job advert.");
    await section.getByRole("button", { name: "Done" }).tap();
  } else if (/lower the temperature until it reads 0/.test(say)) {
    await chart.getByRole("slider", { name: "temperature" }).tap({ position: { x: 2, y: 20 } });
  } else {
    assert.match(say, /\bdraw/i, "a step asks for something that a reader of a page can't do");
    while (!(await section.locator(".then").isVisible())) {
      const before = await chart.locator(".reply").textContent();
      await chart.locator(".draw").tap();
      while ((await chart.locator(".reply").textContent()) === before) await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
  await section.locator(".then").waitFor();
  return true;
}

for (const lesson of LESSONS) {
  test(`the page of ${lesson} is small, and doing what each step says leads through it on a phone`, async () => {
    neartie("lesson", lesson, "-o", `${lesson}.html`);
    assert.ok(statSync(join(folder, `${lesson}.html`)).size <= 2e6);
    const { page, troubles } = await open(browser, `${lesson}.html`, PHONE);
    assert.match(await page.textContent(".about"), /recorded/);
    for (const section of await page.locator("section.part").all()) {
      await doStep(section);
      assert.equal(await overflow(page), 0);
    }
    assert.ok(await page.locator(".ending").isVisible());
    const heights = await page.$$eval("button:not(.row), input[type=range]", (all) => all.filter((one) => one.checkVisibility()).map((one) => one.offsetHeight));
    assert.ok(Math.min(...heights) >= 44);
    assert.doesNotMatch(await page.innerText("main"), /NaN|undefined|\bSpace\b|\bEnter\b/);
    assert.deepEqual(troubles, []);
    await page.context().close();
  });
}

test("the question below an audit stays where it is when the reader scrolls to it", async () => {
  const { page } = await open(browser, "fragile.html", PHONE);
  const sections = await page.locator("section.part").all();
  for (const section of sections.slice(0, 2)) await doStep(section);
  const [before, after] = await sections[2].evaluate(async (section) => {
    const top = section.offsetTop;
    section.scrollIntoView({ block: "center" });
    for (let frame = 0; frame < 5; frame++) await new Promise(requestAnimationFrame);
    return [top, section.offsetTop];
  });
  assert.equal(after, before);
  await page.context().close();
});

test("the lesson goes on from the reader's own word, also after a reload", async () => {
  const { page } = await open(browser, "basics.html", PHONE);
  const sections = await page.locator("section.part").all();
  for (const section of sections.slice(0, 4)) await doStep(section);
  await sections[4].getByRole("button", { name: "␣tea" }).tap();
  for (const reloads of [false, true]) {
    if (reloads) await page.reload();
    assert.match(await sections[4].locator(".then").innerText(), /␣tea has joined the text/);
    for (const section of sections.slice(4, 6)) await section.locator("> figure .reply", { hasText: "tea" }).waitFor();
  }
  await sections[5].getByRole("button", { name: "Do it for me" }).tap();
  await sections[5].locator(".then").waitFor();
  assert.match(await sections[5].locator("> figure .reply").textContent(), /^ tea.{5}/);
});

test("a wrong slider or a pick doesn't stall a step, and a draw off the recording doesn't end one", async () => {
  const { page } = await open(browser, "temperature.html");
  const sections = await page.locator("section.part").all();
  for (const section of sections.slice(1, 3)) await section.locator(".choice").first().click();
  const chart = sections[3].locator("> figure");
  await chart.getByRole("button", { name: "␣tea" }).click();
  await chart.locator("summary").click();
  await chart.getByRole("slider", { name: "top-p" }).press("ArrowLeft");
  await chart.getByRole("slider", { name: "temperature" }).press("Home");
  await chart.getByText("back at this step's own text").waitFor();
  assert.deepEqual([await sections[3].locator(".then").isVisible(), await chart.locator(".settings").innerText()], [true, "T 0.00"]);

  const basics = await (await open(browser, "basics.html", PHONE)).page.locator("section.part").all();
  for (const section of basics.slice(0, 4)) await doStep(section);
  await basics[4].getByRole("slider", { name: "temperature" }).press("End");
  await basics[4].locator(".draw").tap();
  await basics[4].locator("> figure .ending-note").waitFor();
  assert.ok(!(await basics[4].locator(".then").isVisible()));
  await basics[4].getByRole("button", { name: "Do it for me" }).tap();
  assert.match(await basics[4].locator(".then:visible").innerText(), /␣coffee has joined/);
});

test("watched words and a watched token follow the sliders", async () => {
  const prompt = "The capital of Australia is the city of";
  const step = (set) => `[[step]]\nset = { prompt = "${prompt}", ${set} }\nsay = "Look."\n`;
  writeFileSync(join(folder, "watch.toml"), `title = "Watch"\n${step('watch = " Canberra"')}${step('watch = "", words = ["Alice Springs"]')}`);
  neartie("lesson", "watch.toml", "-o", "watch.html");
  const { page } = await open(browser, "watch.html");
  assert.deepEqual(await page.locator(".marked bdi").allTextContents(), ["␣Canberra", "␣Alice Springs"]);
  await page.getByRole("slider", { name: "temperature" }).last().press("ArrowLeft");
  const [{ probability }] = JSON.parse(neartie("next", prompt, "--watch", "Alice Springs", "-t", "0.95", "--json")).watched;
  assert.ok(Math.abs(Number(await page.locator(".watched").last().getAttribute("data-chance")) / probability - 1) < 0.002);
});

test("answers survive a reload and can be copied, and what a teacher wrote stays text", async () => {
  const hostile = "</script><img src=x onerror=alert(1)> & <b>";
  const steps = `[[step]]\nset = { prompt = "${hostile}" }\nsay = "${hostile}"\nchoices = ["${hostile}", "No"]\nanswer = "No"\n`;
  writeFileSync(join(folder, "mine.toml"), `title = "${hostile}"\n${steps}`);
  neartie("lesson", "mine.toml", "-o", "mine.html");
  const { page, troubles } = await open(browser, "mine.html", { permissions: ["clipboard-read", "clipboard-write"] });
  await page.getByRole("button", { name: hostile }).click();
  assert.deepEqual([await page.textContent(".wrong"), await page.textContent(".right")], [hostile, "No"]);
  await page.reload();
  assert.equal(await page.textContent(".verdict"), "The answer is “No”.");
  await page.getByRole("button", { name: "Copy my answers" }).click();
  await page.getByText("Copied.").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), `${hostile}\n\n1. ${hostile}\nMy answer: ${hostile}. The answer is “No”.\n\nScore: 0 of 1.`);
  assert.deepEqual([await page.title(), await page.textContent(".prompt"), await page.locator("img, b").count()], [hostile, hostile, 0]);
  page.once("dialog", (dialog) => dialog.dismiss());
  await page.getByRole("button", { name: "Start again" }).click();
  assert.ok(await page.locator(".then").isVisible());
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Start again" }).click();
  assert.ok(!(await page.locator(".then").isVisible()));
  assert.deepEqual(troubles, []);
});

test("a written answer is kept and copied, and a second tab follows the first", async () => {
  writeFileSync(join(folder, "write.toml"), 'title = "Why"\n[[step]]\nset = { probs = "a=.6,b=.4" }\nsay = "Why?"\nwrite = true\n');
  neartie("lesson", "write.toml", "-o", "write.html");
  const { page, troubles } = await open(browser, "write.html");
  const second = await page.context().newPage();
  await second.goto(page.url());
  await page.getByRole("textbox", { name: "Why?" }).fill("Because <b>");
  // A slip before Done loses nothing.
  await page.reload();
  await page.getByRole("button", { name: "Done" }).click();
  await second.locator(".ending").waitFor();
  await page.reload();
  for (const tab of [page, second]) {
    assert.equal(await tab.inputValue(".written"), "Because <b>");
    assert.equal(await tab.inputValue(".answers textarea"), "Why\n\n1. Why?\nMy answer: Because <b>");
  }
  assert.deepEqual(troubles, []);
});

test("print is on white, without controls, and gives no open question away", async () => {
  const { page } = await open(browser, "filters.html", { colorScheme: "dark" });
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await ground(), "rgb(22, 24, 29)");
  await page.locator(".choice").first().click();
  await page.emulateMedia({ media: "print" });
  assert.equal(await ground(), "rgb(255, 255, 255)");
  const counts = [".say", ".then", "input", ".draw"].map((selector) => page.locator(`${selector}:visible`).count());
  assert.deepEqual(await Promise.all(counts), [2, 1, 0, 0]);
});

test("without its script, a lesson reads as a document, with the notice on top", async () => {
  const { page } = await open(browser, "basics.html", { ...PHONE, javaScriptEnabled: false });
  assert.match(await page.innerText("main"), /^This page's script isn't running/);
  assert.deepEqual([await page.locator(".say:visible").count(), await page.locator("button, .then:visible").count()], [7, 0]);
  const step = page.locator("section.part").nth(3);
  assert.match(await step.innerText(), /For breakfast I had a cup of[^]*␣coffee\s+\d+\.\d%/);
  await step.getByText("Show the answer").tap();
  assert.match(await step.locator(".then").innerText(), /^The answer is “About 25 times”\. It won \d+ of 100/);
});
