// The release build of neartie, and the Chromium on PATH or in $CHROMIUM.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

export const program = process.env.NEARTIE ?? fileURLToPath(new URL("../../target/release/neartie", import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), "neartie-pages-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

export function neartie(...words) {
  return execFileSync(program, words, { cwd: folder, encoding: "utf8", env: { ...process.env, XDG_STATE_HOME: folder } });
}

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
export const chances = (page) => page.$$eval(".row", (rows) => rows.map((row) => Number(row.dataset.chance)));
export const overflow = (page) => page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);

export function onPath(name) {
  const path = process.env.PATH.split(delimiter).map((place) => join(place, name)).find((path) => existsSync(path));
  if (!path) throw new Error(`these tests need ${name} on PATH`);
  return path;
}

/** Waits until something holds. If it never does, `why` says what was seen. */
export async function until(holds, why = () => `never saw ${holds}`) {
  for (const deadline = Date.now() + 120000; !(await holds()); ) {
    if (Date.now() > deadline) throw new Error(why());
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}

export function launch() {
  const executablePath = process.env.CHROMIUM ?? onPath("chromium");
  return chromium.launch({ executablePath, args: ["--disable-background-networking", "--disable-quic"] });
}

/** Gives the page, and a list that collects its errors and its requests for anything else. */
export async function open(browser, name, options = {}) {
  const page = await (await browser.newContext(options)).newPage();
  const address = pathToFileURL(join(folder, name)).href;
  const troubles = [];
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => message.type() === "error" && troubles.push(message.text()));
  page.on("request", (request) => request.url() !== address && troubles.push(request.url()));
  await page.goto(address);
  return { page, troubles };
}
