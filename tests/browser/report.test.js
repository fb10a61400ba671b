// An audit on a page.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { PHONE, folder, launch, neartie, open, overflow } from "./rig.js";

const browser = await launch();
after(() => browser.close());

const link = `https://example.com/${"long".repeat(60)}`;
writeFileSync(join(folder, "days.csv"), `text,next\n"Monday, Tuesday,",Wednesday\n"<b>${link} One, two,",ten\n`);
neartie("audit", "days.csv", "--column", "text", "--expect", "next", "--labels", "Wednesday,three,ten", "-n", "2", "--save", "days.json");
neartie("export", "days.json", "-o", "days.html");

for (const javaScriptEnabled of [true, false]) {
  test(`wrong rows can be filtered and opened on a phone, ${javaScriptEnabled ? "with" : "without"} the script`, async () => {
    const { page, troubles } = await open(browser, "days.html", { ...PHONE, javaScriptEnabled });
    assert.match(await page.textContent("main"), /Of 2 prompts: 1 right, 1 wrong/);
    assert.equal(await page.locator(".case:visible").count(), 2);
    await page.getByLabel("Not right (1)").tap();
    await page.locator(".case:visible summary").tap();
    assert.match(await page.locator(".case:visible").innerText(), /Prompt\s+<b>https:[^]*One, two,\s+Reply, as far[^]*three[^]*Expected\s+ten\s+Why it isn't right[^]*Closest race[^]* led /);
    await page.getByLabel(/Fragile/).tap();
    assert.equal(await page.locator(".case:visible").count(), await page.locator(".case.fragile").count());
    assert.deepEqual(troubles, []);
  });
}

test("a long link pushes nothing off a phone, or off the paper", async () => {
  const { page } = await open(browser, "days.html", PHONE);
  await page.locator(".case summary").first().tap();
  assert.equal(await overflow(page), 0);
  await page.locator(".case summary").first().tap();
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  await page.emulateMedia({ media: "print" });
  assert.deepEqual([await overflow(page), await page.locator(".wrong[open]").count()], [0, 1]);
});
