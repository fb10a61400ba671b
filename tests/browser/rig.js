// The release build of neartie, and the Chromium on PATH or in $CHROMIUM.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const program = process.env.NEARTIE ?? fileURLToPath(new URL("../../target/release/neartie", import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), "neartie-pages-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

export function neartie(...words) {
  return execFileSync(program, words, { cwd: folder, encoding: "utf8", env: { ...process.env, XDG_STATE_HOME: folder } });
}

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((place) => join(place, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("these tests need chromium on PATH, or its path in CHROMIUM");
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
