// What all screens share: the keys, and riding through a hidden tab, a dead connection and a stopped server.
import { assert, eventually, modelBodies, open, prompt, script, serve, shoot, test, troupe } from './harness.mjs';

await test(async () => {
  script(['First reply', 'Second reply', { bash: 'touch asked' }, 'Third reply']);
  const id = await prompt('--name', 'walrus', '--mode', 'ask', 'one');
  await troupe('wait', id);
  const web = await serve();
  const page = await open(web);
  await page.clock.install();
  await page.reload();

  const press = async (...keys) => { for (const key of keys) await page.keyboard.press(key); };
  const hasFocus = (locator) => eventually(() => locator.evaluate((node) => node === document.activeElement), `focus on ${locator}`);
  const entry = page.getByRole('link', { name: /walrus/ });
  const box = page.getByRole('textbox', { name: 'Prompt' });
  const log = page.getByRole('log');
  async function vanishes(url, action) {
    let isCaught = false;
    await page.route(url, () => (isCaught = true), { times: 1 });
    await action();
    await eventually(() => isCaught, url);
  }

  // Into a session, through its menu and back, by keyboard alone.
  await entry.waitFor();
  await press('?');
  await page.getByRole('dialog', { name: 'Keys' }).waitFor();
  await shoot(page, 'keys');
  await press('Escape');
  await page.locator('dialog').waitFor({ state: 'detached' });
  await press('j');
  await hasFocus(entry);
  await press('Enter');
  await box.waitFor();
  await press('Shift+Tab', 'Enter', 'ArrowUp');
  await hasFocus(page.getByRole('button', { name: 'Delete' }));
  await press('Escape', 'i');
  await hasFocus(entry);
  await press('Enter');
  await box.waitFor();

  // A prompt that vanishes on the way is sent again once the stream has been silent for too long.
  await vanishes('**/api/prompt', () => press('p', 't', 'w', 'o', 'Enter'));
  await page.clock.fastForward('01:00');
  await log.getByText('Second reply').waitFor();
  await eventually(async () => await box.inputValue() === '', 'an empty box');
  assert.equal(modelBodies().length, 2);

  // A hidden tab keeps no stream, and still has its count. Then it catches up.
  const setHidden = (value) => page.evaluate((value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true });
    document.dispatchEvent(new Event('visibilitychange'));
  }, value);
  await setHidden(true);
  await prompt('--session', id, 'three');
  await eventually(async () => (await page.clock.fastForward('00:10'), await page.title() === '(1) troupe'), 'the count');
  assert.equal(await log.getByText('three').count(), 0);
  await setHidden(false);
  await page.getByRole('button', { name: 'Allow' }).waitFor();
  for (const text of ['one', 'First reply', 'two', 'Second reply', 'three']) {
    assert.equal(await log.getByText(text, { exact: true }).count(), 1, text);
  }

  // An answer whose connection died in a phone's sleep is sent again on waking.
  await page.getByRole('button', { name: 'Allow' }).click({ trial: true });
  await vanishes('**/answer', () => page.getByRole('button', { name: 'Allow' }).press('Enter'));
  await setHidden(true);
  await page.clock.setSystemTime(Date.now() + 86_400_000);
  await setHidden(false);
  await log.getByText('Third reply').waitFor();

  // Without its server the page says what to do, and a screen that was never open still opens.
  await web.kill();
  const banner = page.getByText('check that troupe web runs');
  await banner.waitFor();
  await shoot(page, 'lost');
  await page.getByRole('link', { name: 'Host' }).click();
  await page.getByRole('heading', { name: 'Host' }).waitFor();
  await web.start();
  await banner.waitFor({ state: 'hidden' });
  await page.getByRole('table').waitFor();
});
