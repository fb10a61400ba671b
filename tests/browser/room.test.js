// Three phones in a room that the real program serves from a pseudo-terminal, which util-linux's `script` provides.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { after, test } from "node:test";

import xterm from "@xterm/headless";
import jsQR from "jsqr";

import { PHONE, chances, folder, launch, neartie, onPath, overflow, program, until } from "./rig.js";

const terminal = new xterm.Terminal({ cols: 80, rows: 24, allowProposedApi: true });
const command = `stty cols 80 rows 24; exec "${program}" serve "I sat on the" --lesson basics --theme dark`;
const env = { ...process.env, TERM: "xterm-256color", XDG_STATE_HOME: folder };
const teacher = spawn(onPath("script"), ["-qec", command, "/dev/null"], { cwd: folder, env });
teacher.stdout.on("data", (bytes) => terminal.write(bytes));
terminal.onData((answer) => teacher.stdin.write(answer));
const screen = () => Array.from({ length: 24 }, (_, row) => terminal.buffer.active.getLine(row).translateToString()).join("\n");
const shows = (words) => until(() => screen().includes(words), () => `no ${words} in\n${screen()}`);
const press = (keys) => teacher.stdin.write(keys);

const browser = await launch();
after(() => {
  teacher.kill();
  return browser.close();
});
await shows("shows this again");
const [address] = screen().match(/http:\S+/);
const troubles = [];
const phones = [];
for (let phone = 0; phone < 3; phone++) {
  const page = await (await browser.newContext(PHONE)).newPage();
  page.on("pageerror", (error) => troubles.push(error.message));
  await page.goto(address);
  phones.push(page);
}
const [first, second, third] = phones;
const chartIs = (page, prompt) => page.locator("figure:not(.stale) .prompt", { hasText: prompt }).waitFor();

test("the code on the projector reads as the address, and the phones are counted", async () => {
  const rows = screen().split("\n").slice(0, 22).map((row) => [...row.slice(0, 36)]);
  const [width, height, zoom] = [36, 44, 4];
  const pixel = (_, index) => {
    const [x, y] = [Math.floor(index / 4) % (width * zoom), Math.floor(index / 4 / (width * zoom))].map((place) => Math.floor(place / zoom));
    return index % 4 < 3 && (y % 2 === 0 ? "█▀" : "█▄").includes(rows[Math.floor(y / 2)][x]) ? 0 : 255;
  };
  assert.equal(jsQR(Uint8ClampedArray.from({ length: 4 * width * height * zoom * zoom }, pixel), width * zoom, height * zoom)?.data, address);
  await shows("3 joined");
  press("\r");
});

test("each phone has one vote, which the teacher shows as bars", async () => {
  for (const [page, choice] of [[first, "One"], [first, "Three"], [second, "Three"], [third, "Ten"]]) {
    await page.getByRole("button", { name: choice }).tap();
    await page.getByRole("button", { name: choice, pressed: true }).waitFor();
  }
  await first.reload();
  await first.getByRole("button", { name: "Three", pressed: true }).waitFor();
  await shows("3 votes");
  press("V");
  await until(() => /Three +▇+\S? 2/.test(screen()), screen);
  press("\x1b");
  await shows("␣couch");
  await first.locator(".poll").waitFor({ state: "hidden" });
});

test("each phone has its own text, with the chances of `next`, and draws, picks and steps back", async () => {
  const prompts = ["My <b>cat</b> likes to", "The nurse said that", "Once upon a"];
  await Promise.all(phones.map((page, index) => page.locator(".own-text").fill(prompts[index])));
  for (const [index, page] of phones.entries()) {
    await chartIs(page, prompts[index]);
    await page.getByRole("slider", { name: "temperature" }).press("ArrowLeft");
    const { candidates } = JSON.parse(neartie("next", prompts[index], "-t", "0.95", "--json"));
    (await chances(page)).slice(0, 10).forEach((chance, row) => assert.ok(Math.abs(chance - candidates[row].probability) < 0.001));
    assert.deepEqual([await page.locator("b").count(), await overflow(page)], [0, 0]);
  }
  assert.ok(!screen().includes("nurse") && !(await first.content()).includes("nurse"));
  await third.locator("button.row").first().tap();
  await third.locator(".reply", { hasText: "time" }).waitFor();
  await third.tap("figure .draw");
  await third.locator(".reply", { hasText: /time./ }).waitFor();
  await third.tap(".back");
  await third.locator(".reply", { hasText: /time$/ }).waitFor();
});

test("a phone has the steps, watched words, the map and the race", async () => {
  await second.getByLabel("Show the steps").tap();
  await second.locator(".watch").fill("she, he");
  await second.locator(".watched", { hasText: "␣she" }).waitFor();
  assert.equal(await second.locator(".row .step").first().innerText(), "0");
  await second.tap(".show-map");
  await second.locator(".view .map li li").first().waitFor({ timeout: 120000 });
  await second.tap(".show-race");
  await second.locator(".view .lane", { hasText: "greedy" }).first().waitFor({ timeout: 120000 });
  assert.equal(await overflow(second), 0);
});

test("a phone keeps its place over a reload and over a lost connection", async () => {
  await third.reload();
  await third.locator(".reply", { hasText: /time$/ }).waitFor();
  assert.equal(await third.innerText(".settings"), "T 0.95");
  await third.context().setOffline(true);
  await third.tap(".back");
  await third.getByText("The connection is lost").waitFor();
  await third.context().setOffline(false);
  await third.waitForFunction(() => document.querySelector(".reply").textContent === "");
  await third.locator(".connection").waitFor({ state: "hidden" });
});

test("the room's guesses stand beside the model's chart", async () => {
  press("A");
  for (const [page, guess] of [[first, "moon"], [second, "moon"], [third, "<i>zebra"]]) {
    await page.locator(".poll", { hasText: "I sat on the" }).waitFor();
    await page.getByLabel("Your guess").fill(guess);
    await page.getByRole("button", { name: "Send" }).tap();
    await page.getByText("is counted").waitFor();
  }
  await shows("3 guesses so far");
  press("\r");
  await until(() => /␣moon +66\.7%/.test(screen()), screen);
  assert.ok(screen().includes("␣couch") && !screen().includes("zebra"));
});

test("the phones say when the room has closed", async () => {
  press("q");
  for (const page of phones) await page.getByText("The room has closed.").first().waitFor();
  assert.deepEqual(troubles, []);
});
