// What a browser test is written with. Each NAME.test.mjs here is the test browser/NAME of web_test,
// which gives it a home, a workspace (the working folder) and a scripted model of its own.
//
//   await test(async () => {
//     script([{ bash: 'echo hi' }, 'Done']);
//     const id = await prompt('--mode', 'ask', 'work');
//     const web = await serve();
//     const page = await open(web, `#/session/${id}`);
//     await page.getByRole('button', { name: 'Allow' }).click();
//     await web.crash();
//     await page.getByText('Done').waitFor();
//   });
//
// A test also fails if a page throws, logs an error, lacks a file, breaches its content security
// policy or asks another origin for anything. With SCREENSHOTS=FOLDER, `shoot` saves pictures there,
// and so does a failure. tools/test installs playwright-core, by `npm ci` in this folder.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { chromium } from 'playwright-core';

export { assert };

const { TEST_TROUPE, TEST_SCRIPT, TEST_JOURNAL, SCREENSHOTS } = process.env;
const WAIT_MS = 60_000;

export const WIDE = { width: 1280, height: 800 };
export const PHONE = { width: 360, height: 740 };

/** A PNG of one pixel. */
export const PIXEL = Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==', 'base64');

/** A config's entry for the scripted agent of tests/acp-agent. */
export const SCRIPTED_AGENT = { command: path.resolve(TEST_TROUPE, '../../tests/acp-agent/acp-agent'), args: ['/dev/null', '{}'] };

const commands = [];
const unexpected = [];
let faults = unexpected;
let browser;

/** Waits until `condition` gives something true, and gives that. */
export async function eventually(condition, what = String(condition)) {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await pause(25)) {
    const value = await condition();
    if (value) return value;
  }
  assert.fail(`timed out waiting for ${what}`);
}

// The workspace and the model.

export function write(name, content = '') {
  fs.mkdirSync(path.dirname(name), { recursive: true });
  fs.writeFileSync(name, content);
}

export const read = (name) => (fs.existsSync(name) ? fs.readFileSync(name, 'utf8') : '');

export const sh = (line) => execFileSync('sh', ['-c', line], { encoding: 'utf8' });

/** Shell that waits until the test writes this file. */
export const shAwait = (name) => `until [ -e ${path.resolve(name)} ]; do sleep 0.02; done`;

/** Makes the workspace a git repository, whose one commit has these files. */
export function repository(files) {
  for (const [name, content] of Object.entries(files)) write(name, content);
  sh(`git config --global user.name Test && git config --global user.email test@example.com &&
      git init -q -b main && git add -A && git commit -qm start`);
}

export const configure = (config) => write(`${process.env.TROUPE_HOME}/config.json`, JSON.stringify(config));

/** Replaces the model's script: see tools/mock-model/script.h. */
export function script(replies) {
  write(`${TEST_SCRIPT}.new`, JSON.stringify(replies));
  fs.renameSync(`${TEST_SCRIPT}.new`, TEST_SCRIPT);
}

const jsonLines = (text) => text.split('\n').slice(0, -1).map((line) => JSON.parse(line));

/** The body of each request that the model has had. */
export const modelBodies = () => jsonLines(read(TEST_JOURNAL)).flatMap(({ body }) => body ?? []);

// Commands.

/** Runs troupe in the background. `out`, `err` and `exit` stay up to date, and `ended` is a promise. */
export function start(...args) {
  const child = spawn(TEST_TROUPE, args.map(String), { stdio: ['ignore', 'pipe', 'pipe'] });
  const command = { args, out: '', err: '', exit: null, pid: child.pid };
  child.stdout.setEncoding('utf8').on('data', (text) => (command.out += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (command.err += text));
  command.ended = new Promise((resolve) => {
    child.on('close', (code, signal) => resolve(Object.assign(command, { exit: code ?? signal })));
  });
  command.kill = (signal = 'SIGKILL') => {
    child.kill(signal);
    return command.ended;
  };
  commands.push(command);
  return command;
}

/** Runs troupe to an exit of 0, and gives its stdout. */
export async function troupe(...args) {
  const command = start(...args);
  await Promise.race([command.ended, pause(WAIT_MS)]);
  assert.equal(command.exit, 0, `troupe ${args.join(' ')}: ${command.err}`);
  return command.out;
}

export const json = async (...args) => JSON.parse(await troupe(...args, '--json'));

/** Sends a prompt with these arguments of `run`, does not follow it, and gives the session's id. */
export const prompt = async (...args) => (await json('run', '--detach', ...args)).session;

/** A session's events so far, or only those of one type. */
export async function events(session, type) {
  const all = jsonLines(await troupe('log', session, '--json'));
  return all.filter((event) => !type || event.type === type);
}

/** kill -9 of these actors, or of the whole host. */
export async function crash(...names) {
  const { actors } = await json('status');
  const chosen = actors.filter(({ name, pid }) => pid && (!names.length || names.includes(name)));
  assert.ok(chosen.length >= Math.max(names.length, 1), `not running: ${names}`);
  // All are frozen first, so that none sees another die.
  for (const signal of ['SIGSTOP', 'SIGKILL']) for (const { pid } of chosen) process.kill(pid, signal);
  await eventually(() => chosen.every(({ pid }) => !/^State:\s+[^Z]/m.test(processStatus(pid))));
}

function processStatus(pid) {
  try {
    return fs.readFileSync(`/proc/${pid}/status`, 'utf8');
  } catch {
    return '';
  }
}

/** Waits for the link that a command prints first. */
export async function linkOf(command) {
  await eventually(() => command.out.includes('\n') || command.exit !== null, 'a link');
  assert.ok(command.out.includes('\n'), `troupe ${command.args.join(' ')}: ${command.err}`);
  return new URL(command.out.split('\n')[0]);
}

/** Starts `troupe web` with these arguments. `start` and `crash` bring it back at the same port. */
export async function serve(...args) {
  const web = {
    async start() {
      web.command = start('web', '--port', web.link?.port ?? 0, ...args);
      web.link = await linkOf(web.command);
    },
    kill: (signal) => web.command.kill(signal),
    crash: () => web.kill().then(web.start),
  };
  await web.start();
  return web;
}

/** Redeems the server's link with no browser, and gives the header that lets a request in. */
export async function pair({ link }) {
  const reply = await fetch(new URL('/api/pair', link), { method: 'POST', headers: { 'troupe-code': link.hash.replace('#code=', '') } });
  assert.equal(reply.status, 200);
  return { authorization: `Bearer ${(await reply.json()).token}` };
}

// The browser.

function launch() {
  return chromium.launch({
    executablePath: sh('command -v chromium').trim(),
    timeout: WAIT_MS,
    args: ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*, EXCLUDE localhost'],
  });
}

function watch(page) {
  page.on('pageerror', (error) => faults.push(error.stack || error.message));
  page.on('crash', () => faults.push('the page crashed'));
  page.on('console', (message) => {
    // Chromium logs a breach of the policy as an error. So it does each refused request, which tests bring about.
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource')) faults.push(message.text());
  });
  page.on('request', (request) => {
    const { origin, protocol } = new URL(request.url());
    const own = request.isNavigationRequest() || protocol === 'data:' || origin === new URL(page.url()).origin;
    if (!own && page.url() !== 'about:blank') faults.push(`the page asked for ${request.url()}`);
  });
  page.on('response', (response) => {
    const isFile = ['script', 'stylesheet'].includes(response.request().resourceType());
    if (isFile && response.status() >= 400) faults.push(`${response.url()}: ${response.status()}`);
  });
}

/** A page of a new browser that is not paired. `options` are those of playwright's newContext. */
export async function newPage(options = {}) {
  browser ??= await launch();
  const context = await browser.newContext({ viewport: WIDE, reducedMotion: 'reduce', ...options });
  context.setDefaultTimeout(WAIT_MS);
  context.on('page', watch);
  return context.newPage();
}

/** A page of a new browser, paired with `web` and at this address. */
export async function open(web, address = '#/', options = {}) {
  const page = await newPage(options);
  const link = web.linkIsUsed ? await linkOf(start('web', 'pair')) : web.link;
  web.linkIsUsed = true;
  await Promise.all([page.waitForResponse((response) => response.url().includes('/api/events')), page.goto(link.href)]);
  await go(page, address);
  return page;
}

export const go = (page, address) => page.evaluate((hash) => void (location.hash = hash), address);

/** Fails if the page scrolls sideways on a phone. With SCREENSHOTS, saves it at both widths and in both themes. */
export async function shoot(page, name) {
  const before = page.viewportSize();
  for (const [size, viewport] of Object.entries({ wide: WIDE, phone: PHONE })) {
    await page.setViewportSize(viewport);
    for (const colorScheme of SCREENSHOTS ? ['dark', 'light'] : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${SCREENSHOTS}/${name}-${size}-${colorScheme}.png` });
    }
    const width = await page.evaluate(() => document.documentElement.scrollWidth);
    assert.ok(width <= viewport.width, `${name} is ${width} pixels wide in a window of ${viewport.width}`);
  }
  await page.setViewportSize(before);
}

async function describePages() {
  const pages = browser?.contexts().flatMap((context) => context.pages()) ?? [];
  for (const [index, page] of pages.entries()) {
    console.error(`--- ${page.url()}\n${(await page.locator('body').ariaSnapshot({ timeout: 5000 })).slice(0, 4000)}`);
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/failure-${index}.png` });
  }
}

/** Gives the fault that `action` brings about, which then does not fail the test. */
export async function faultOf(action) {
  const [outer, inner] = [faults, []];
  faults = inner;
  await action();
  await eventually(() => inner.length, 'a fault');
  faults = outer;
  return inner.join('\n');
}

async function firstFault() {
  while (!unexpected.length) await pause(50);
}

/** Runs the script's test, which ends at a page's first fault, and exits. */
export async function test(body) {
  try {
    await Promise.race([body(), firstFault()]);
    assert.deepEqual(unexpected, [], 'a page had a fault');
  } catch (error) {
    process.exitCode = 1;
    await describePages().catch(() => {});
    console.error(error);
  }
  await browser?.close();
  // One that ends by itself reports its leaks, and web_test looks for such reports in stderr.
  await Promise.race([Promise.all(commands.map((command) => command.kill('SIGTERM'))), pause(WAIT_MS)]);
  process.stderr.write(commands.map(({ err }) => err).join(''), () => process.exit());
}
