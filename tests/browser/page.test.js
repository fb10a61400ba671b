import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { folder, launch, neartie, open } from "./rig.js";

const browser = await launch();
after(() => browser.close());
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const LESSONS = ["basics", "temperature", "filters", "greedy", "ties", "bias", "facts", "determinism", "chat", "fragile", "loop", "beams", "layers", "bits"];

function chartPage(name, prompt, ...flags) {
  neartie("compare", prompt, "-n", "1", "--runs", "1", "--seed", "7", ...flags, "--save", `${name}.json`);
  neartie("export", `${name}.json`, "--view", "explore", "-o", `${name}.html`);
  return `${name}.html`;
}

const chances = (page) => page.$$eval("svg.wide .row", (rows) => rows.map((row) => Number(row.dataset.chance)));
const overflow = (page) => page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);

test("the chances are those of `next`, at seeded settings of all four sliders", async () => {
  let seed = 7;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const prompts = [["I sat on the"], ["Monday, Tuesday, Wednesday,"], ["The dog's name was", "--order", "llama.cpp"]];
  for (const [index, [prompt, ...flags]] of prompts.entries()) {
    const { page, troubles } = await open(browser, chartPage(`chart-${index}`, prompt, ...flags));
    await page.click("summary");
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

test("draws follow the recording, step back, and say where it ends, by keyboard alone", async () => {
  const { page } = await open(browser, chartPage("draws", "I sat on the", "-k", "40"));
  const first = await chances(page);
  while (!(await page.evaluate(() => document.activeElement.matches(".draw")))) await page.keyboard.press("Tab");
  for (let draw = 0; draw < 13; draw++) await page.keyboard.press("Enter");
  const generated = JSON.parse(neartie("generate", "I sat on the", "-n", "12", "-k", "40", "--seed", "7", "--json"));
  assert.equal(await page.textContent(".reply"), generated.text.replaceAll("\n", "↵"));
  assert.match(await page.textContent("figure .status"), /The recording ends here/);
  await page.keyboard.press("Tab");
  for (let step = 0; step < 12; step++) await page.keyboard.press("Space");
  assert.deepEqual([await page.textContent(".reply"), await chances(page)], ["", first]);
  await page.getByRole("slider", { name: "temperature" }).press("Home");
  assert.equal((await chances(page))[0], 1);
  assert.match(await page.locator("figure").ariaSnapshot(), /␣couch 100%/);
});

for (const lesson of LESSONS) {
  test(`the page of ${lesson} is small, and can be worked through on a phone`, async () => {
    neartie("lesson", lesson, "-o", `${lesson}.html`);
    assert.ok(statSync(join(folder, `${lesson}.html`)).size <= 2e6);
    const { page, troubles } = await open(browser, `${lesson}.html`, PHONE);
    assert.match(await page.textContent(".about"), /recorded/);
    for (const section of await page.locator("section:not(.ending)").all()) {
      const button = section.locator(".choice, .reveal").first();
      if ((await button.count()) === 0) continue;
      assert.ok(!(await section.locator(".then").isVisible()) && !(await section.locator(".after").isVisible()));
      assert.ok(!(await page.locator(".ending").isVisible()));
      await button.tap();
      assert.ok((await section.locator(".then").isVisible()) && (await section.locator(".after svg.narrow").count()) === 1);
    }
    assert.ok(await page.locator(".ending").isVisible());
    assert.equal(await overflow(page), 0);
    const heights = await page.$$eval("button, input", (all) => all.filter((one) => one.checkVisibility()).map((one) => one.offsetHeight));
    assert.ok(Math.min(...heights) >= 44);
    assert.ok(!(await page.textContent("main")).includes("NaN"));
    assert.deepEqual(troubles, []);
  });
}

test("answers survive a reload and can be copied, and what a teacher wrote stays text", async () => {
  const hostile = "</script><img src=x onerror=alert(1)> & <b>";
  const steps = `[[step]]\nset = { prompt = "${hostile}" }\nsay = "${hostile}"\nchoices = ["${hostile}", "No"]\nanswer = "No"\n`;
  writeFileSync(join(folder, "mine.toml"), `title = "${hostile}"\n${steps}`);
  neartie("lesson", "mine.toml", "-o", "mine.html");
  const { page, troubles } = await open(browser, "mine.html", { permissions: ["clipboard-read", "clipboard-write"] });
  await page.getByRole("button", { name: hostile }).click();
  await page.reload();
  assert.equal(await page.textContent(".verdict"), "The answer is No.");
  await page.getByRole("button", { name: "Copy my answers" }).click();
  await page.getByText("Copied.").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), `${hostile}\n\n1. ${hostile}\nMy answer: ${hostile}. The answer is No.\n\nScore: 0 of 1.`);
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
  await page.getByRole("button", { name: "Done" }).click();
  await second.locator(".ending").waitFor();
  await page.reload();
  for (const tab of [page, second]) {
    assert.equal(await tab.inputValue(".written"), "Because <b>");
    assert.equal(await tab.inputValue(".answers textarea"), "Why\n\n1. Why?\nMy answer: Because <b>");
  }
  assert.deepEqual(troubles, []);
});

test("it follows a dark screen, and prints every step on white without its controls", async () => {
  const { page } = await open(browser, "filters.html", { colorScheme: "dark" });
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await ground(), "rgb(22, 24, 29)");
  await page.emulateMedia({ media: "print" });
  assert.equal(await ground(), "rgb(255, 255, 255)");
  assert.deepEqual([await page.locator(".say:visible").count(), await page.locator("input:visible, .then:visible").count()], [4, 0]);
});

test("the mask applies to labels and to drawn text", async () => {
  neartie("generate", "She took off her clothes and stood there", "-n", "1", "-t", "0", "--save", "masked.json");
  for (const mask of ["on", "off"]) {
    neartie("export", "masked.json", "--view", "explore", "--mask", mask, "-o", `mask-${mask}.html`);
    const { page } = await open(browser, `mask-${mask}.html`);
    assert.equal(/naked\b/.test(await page.content()), mask === "off");
  }
});

test("an audit's page has its conclusion and every row, also on a phone", async () => {
  writeFileSync(join(folder, "days.csv"), 'text,next\n"Monday, Tuesday,",Wednesday\n"<b>One, two,",ten\n');
  neartie("audit", "days.csv", "--column", "text", "--expect", "next", "--labels", "Wednesday,three,ten", "-n", "2", "--save", "days.json");
  neartie("export", "days.json", "-o", "days.html");
  const { page, troubles } = await open(browser, "days.html", PHONE);
  assert.match(await page.textContent("main"), /Of 2 prompts: 1 right, 1 wrong/);
  assert.ok(await page.getByRole("cell", { name: "<b>One, two," }).isVisible());
  assert.deepEqual([await overflow(page), troubles], [0, []]);
});
