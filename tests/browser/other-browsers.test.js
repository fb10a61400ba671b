// One lesson and one report in Firefox and in WebKit. Debian has them as firefox-esr and webkit2gtk-driver, and WebKit needs xvfb.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import puppeteer from "puppeteer-core";

import { folder, neartie, onPath, until } from "./rig.js";

async function firefox() {
  const browser = await puppeteer.launch({ browser: "firefox", executablePath: onPath("firefox-esr"), timeout: 120000 });
  const page = await browser.newPage();
  return {
    open: (address) => page.goto(address),
    click: (selector) => page.click(selector),
    run: (expression) => page.evaluate(expression),
    close: () => browser.close(),
  };
}

async function webkit() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  probe.close();
  const driver = spawn(onPath("xvfb-run"), ["-a", onPath("WebKitWebDriver"), "--host=127.0.0.1", `--port=${port}`], { detached: true, stdio: "ignore" });
  const call = async (path, body) => {
    const response = await fetch(`http://127.0.0.1:${port}/${path}`, { method: "POST", body: JSON.stringify(body) });
    const { value } = await response.json();
    assert.ok(response.ok, JSON.stringify(value));
    return value;
  };
  await until(() => fetch(`http://127.0.0.1:${port}/status`).catch(() => false));
  const session = `session/${(await call("session", { capabilities: { alwaysMatch: { timeouts: { implicit: 60000 } } } })).sessionId}`;
  return {
    open: (url) => call(`${session}/url`, { url }),
    click: async (value) => call(`${session}/element/${Object.values(await call(`${session}/element`, { using: "css selector", value }))[0]}/click`, {}),
    run: (expression) => call(`${session}/execute/sync`, { script: `return ${expression}`, args: [] }),
    close: () => process.kill(-driver.pid),
  };
}

neartie("lesson", "basics", "-o", "basics.html");
writeFileSync(join(folder, "days.csv"), 'text,next\n"Monday, Tuesday,",Wednesday\n"One, two,",ten\n');
neartie("audit", "days.csv", "--column", "text", "--expect", "next", "--labels", "Wednesday,three,ten", "-n", "2", "--save", "days.json");
neartie("export", "days.json", "-o", "days.html");

for (const start of [firefox, webkit]) {
  test(`a lesson can be worked through, and an audit filtered and opened, in ${start.name}`, async (context) => {
    const browser = await start();
    context.after(() => browser.close());
    const text = (selector) => browser.run(`document.querySelector(${JSON.stringify(selector)}).innerText`);
    const step = (number) => `section.part:nth-of-type(${number})`;
    const isDone = (number) => browser.run(`document.querySelector("${step(number)}").classList.contains("shown")`);
    await browser.open(pathToFileURL(join(folder, "basics.html")).href);
    for (const number of [1, 2, 4]) await browser.click(`${step(number)} li:nth-child(2) .choice`);
    assert.match(await text(`${step(3)} .row`), /␣coffee[^]*\d+\.\d%/);
    await browser.click(`${step(5)} .draw`);
    await until(() => isDone(5));
    await browser.click(`${step(6)} .reveal`);
    await until(() => isDone(6));
    await browser.click(`${step(7)} button.row`);
    await until(async () => (await text(`${step(7)} .reply`)) !== "");
    assert.match(await browser.run('document.querySelector(".answers textarea").value'), /Score: 2 of 3/);

    await browser.open(pathToFileURL(join(folder, "days.html")).href);
    await browser.click('input[value="wrong"]');
    assert.equal(await browser.run('[...document.querySelectorAll(".case")].filter((row) => row.offsetHeight > 0).length'), 1);
    // A row is laid out only once it is near the window.
    await browser.run('document.querySelector(".case.wrong").scrollIntoView()');
    await until(async () => (await text(".case.wrong summary")).includes("One, two,"));
    await browser.click(".case.wrong summary .line");
    await until(async () => /Expected\s+ten/.test(await text(".case.wrong")));
  });
}
