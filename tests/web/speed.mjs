// speed.mjs LINK SESSION, for the benchmark: pairs Chromium by the link, and prints how many
// milliseconds it takes from the start of a navigation until the frame that shows the inbox's rows,
// and likewise that session's transcript. Each is the median of a few loads.
import { execSync } from 'node:child_process';
import { chromium } from 'playwright-core';

const LOAD_COUNT = 9;
const [link, session] = process.argv.slice(2);
const SCREENS = { '#/': 'a.entry', [`#/session/${session}`]: '[role=log] > *' };

/** Runs in the page, before its own scripts. */
function noteFirstFrame(screens) {
  window.shown = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector(screens[location.hash] ?? screens['#/'])) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    observer.observe(document, { childList: true, subtree: true });
  });
}

const browser = await chromium.launch({
  executablePath: execSync('command -v chromium', { encoding: 'utf8' }).trim(),
  args: ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*'],
});
const page = await browser.newPage();
await page.addInitScript(noteFirstFrame, SCREENS);
await page.goto(link);
await page.evaluate(() => window.shown);

for (const address of Object.keys(SCREENS)) {
  await page.evaluate((hash) => void (location.hash = hash), address);
  const times = [];
  while (times.length < LOAD_COUNT) {
    await page.reload();
    times.push(await page.evaluate(() => window.shown));
  }
  console.log(times.sort((a, b) => a - b)[LOAD_COUNT >> 1]);
}
await browser.close();
