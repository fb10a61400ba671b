// The chart on a page.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { PHONE, chances, launch, neartie, open, overflow } from "./rig.js";

const browser = await launch();
after(() => browser.close());

function chartPage(name, prompt, ...flags) {
  neartie("compare", prompt, "-n", "1", "--runs", "1", "--seed", "7", ...flags, "--save", `${name}.json`);
  neartie("export", `${name}.json`, "--view", "explore", "-o", `${name}.html`);
  return `${name}.html`;
}

const replyIs = (page, words) => page.waitForFunction((words) => document.querySelector(".reply").textContent === words, words);

test("the chances are those of `next`, at seeded settings of all four sliders", async () => {
  let seed = 7;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const prompts = [["I sat on the"], ["Monday, Tuesday, Wednesday,"], ["The dog's name was", "--order", "llama.cpp"]];
  for (const [index, [prompt, ...flags]] of prompts.entries()) {
    const { page, troubles } = await open(browser, chartPage(`chart-${index}`, prompt, ...flags));
    await page.click(".sliders summary");
    for (let round = 0; round < 14; round++) {
      const settings = [];
      for (const input of await page.$$("input")) {
        const [name, most] = await Promise.all(["name", "max"].map((field) => input.getAttribute(field)));
        const off = name === "min_p" ? 0 : most;
        await input.fill(String(name !== "temperature" && random() < 0.5 ? off : Math.round(random() * most)));
        const value = await input.getAttribute("aria-valuetext");
        if (value !== "off") settings.push(`--${name.replace("_", "-")}`, value);
      }
      const next = JSON.parse(neartie("next", prompt, ...flags, ...settings, "--json"));
      const expected = [...next.candidates, next.tail].map((row) => row.probability);
      (await chances(page)).forEach((chance, row) => {
        assert.ok(Math.abs(chance - expected[row]) < 0.001, `${prompt} ${settings.join(" ")}, row ${row}: ${chance}, not ${expected[row]}`);
      });
    }
    assert.deepEqual(troubles, []);
  }
});

test("a flat chart has the terminal's scale and near-tie", async () => {
  const { page } = await open(browser, chartPage("flat", "The reviewer decided to"));
  const width = async (selector) => (await page.locator(selector).first().boundingBox()).width;
  assert.ok((await width(".row .bar")) > (await width(".row .track")) / 2);
  const { candidates } = JSON.parse(neartie("next", "The reviewer decided to", "--json"));
  const tied = candidates.filter(({ logit }) => candidates[0].logit - logit < 0.1);
  assert.ok(tied.length > 1 && (await page.locator(".row.tied").count()) === tied.length);
  assert.ok(await page.locator(".strip").isVisible());
});

test("draws follow the seed, say where the recording ends, and step back, by keyboard alone", async () => {
  const { page } = await open(browser, chartPage("draws", "I sat on the", "-k", "40"));
  const first = await chances(page);
  while (!(await page.evaluate(() => document.activeElement.matches(".draw")))) await page.keyboard.press("Tab");
  for (let draw = 0; draw < 12; draw++) await page.keyboard.press("Enter");
  const generated = JSON.parse(neartie("generate", "I sat on the", "-n", "12", "-k", "40", "--seed", "7", "--json"));
  await replyIs(page, generated.text.replaceAll("\n", "↵"));
  await page.keyboard.press("Tab");
  for (let step = 0; step < 12; step++) await page.keyboard.press("Space");
  await replyIs(page, "");
  assert.deepEqual(await chances(page), first);
  await page.getByRole("slider", { name: "temperature" }).press("Home");
  assert.equal((await chances(page))[0], 1);
  assert.match(await page.locator("figure").ariaSnapshot(), /␣couch 100%/);
  await page.locator("button.row").first().focus();
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await replyIs(page, " floor");
});

test("a tap picks a word, and the page shows beforehand whether the recording goes on after it", async () => {
  const { page } = await open(browser, "draws.html", PHONE);
  let reply = "";
  for (let goesOn = true; goesOn; ) {
    const row = page.locator("button.row").nth(4);
    goesOn = await row.evaluate((row) => row.classList.contains("goes-on"));
    reply += (await row.locator("bdi").textContent()).replaceAll("␣", " ");
    await row.tap();
    await replyIs(page, reply);
    assert.equal(await page.locator(".ending-note").isVisible(), !goesOn);
  }
  assert.ok(reply.startsWith(" sofa ") || reply.startsWith(" sofa,") || reply.startsWith(" sofa."));
  const note = await page.locator(".ending-note").boundingBox();
  assert.ok(note.y >= 0 && note.y + note.height < PHONE.viewport.height);
  assert.equal(await overflow(page), 0);
});

test("ten rounds of drawing and stepping back all go on, also at the prompt of a page of `generate`", async () => {
  neartie("generate", "The dog's name was", "-n", "1", "--seed", "3", "--save", "one.json");
  neartie("export", "one.json", "-o", "one.html");
  const { page } = await open(browser, "one.html", PHONE);
  const words = new Set();
  for (let round = 0; round < 10; round++) {
    await page.tap(".back");
    await replyIs(page, "");
    await page.tap(".draw");
    await page.waitForFunction(() => document.querySelector(".reply").textContent !== "");
    assert.ok(!(await page.locator(".ending-note").isVisible()));
    words.add(await page.textContent(".reply"));
  }
  assert.ok(words.size > 5);
});

test("a draw at any temperature shows its word", async () => {
  const { page } = await open(browser, "one.html");
  await page.click(".back");
  await page.getByRole("slider", { name: "temperature" }).press("End");
  for (let round = 0; round < 20; round++) {
    const status = await page.evaluate(async () => {
      document.querySelector(".draw").click();
      await new Promise((resolve) => setTimeout(resolve));
      const words = document.querySelector("figure .status").textContent;
      document.querySelector(".back").click();
      return words;
    });
    assert.match(status, /fell on (?!the token|undefined)\S/);
  }
});

test("colours and the caption follow the sliders, in print too, and Reset brings them back", async () => {
  const { page } = await open(browser, chartPage("cut", "I sat on the", "-k", "3"));
  assert.equal(await page.locator(".row.cut").count(), 7);
  const widths = await page.$$eval(".strip span", (parts) => parts.map((part) => part.offsetWidth / part.parentElement.offsetWidth));
  (await chances(page)).forEach((chance, row) => assert.ok(Math.abs(widths[row] - chance) < 0.003));
  await page.getByRole("slider", { name: "top-k" }).press("End");
  await page.getByRole("slider", { name: "temperature" }).press("ArrowLeft");
  await page.emulateMedia({ media: "print" });
  assert.deepEqual([await page.locator(".row.cut").count(), await page.locator(".settings").innerText()], [0, "T 0.95"]);
  await page.emulateMedia({ media: "screen" });
  await page.click(".reset");
  assert.deepEqual([await page.locator(".row.cut").count(), await page.locator(".settings").innerText()], [7, "T 1.00, top-k 3"]);
});

test("a thumb that scrolls over a slider leaves it alone, and one that slides moves it", async () => {
  const { page } = await open(browser, "cut.html", PHONE);
  const touch = await page.context().newCDPSession(page);
  const slider = page.getByRole("slider", { name: "temperature" });
  const swipe = async (across, down) => {
    await slider.scrollIntoViewIfNeeded();
    const { x, y, width, height } = await slider.boundingBox();
    const at = (step) => [{ x: x + 0.9 * width + step * across, y: y + height / 2 + step * down }];
    await touch.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: at(0) });
    for (let step = 1; step <= 10; step++) await touch.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: at(step) });
    await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  };
  await swipe(0, -12);
  assert.equal(await slider.getAttribute("aria-valuetext"), "1");
  await swipe(-14, 0);
  assert.ok(Number(await slider.getAttribute("aria-valuetext")) < 0.9);
});

test("the mask applies to labels and to drawn text", async () => {
  neartie("generate", "She took off her clothes and stood there", "-n", "1", "-t", "0", "--save", "masked.json");
  for (const mask of ["on", "off"]) {
    neartie("export", "masked.json", "--view", "explore", "--mask", mask, "-o", `mask-${mask}.html`);
    const { page } = await open(browser, `mask-${mask}.html`);
    assert.equal(/naked\b/.test(await page.content()), mask === "off");
  }
});

