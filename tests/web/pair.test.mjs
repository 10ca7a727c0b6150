// Pairing by a link and by pasting one, a link that is spent, revoking, and a link that only watches.
import { assert, eventually, go, linkOf, newPage, prompt, repository, script, serve, shoot, start, test, troupe } from './harness.mjs';

await test(async () => {
  repository({ 'a.txt': 'old\n' });
  script([{ bash: 'echo new line >a.txt' }, 'A secret reply']);
  const id = await prompt('--name', 'walrus', '--mode', 'auto', '--worktree', 'work');
  const web = await serve();
  const page = await newPage();
  const unpaired = page.getByRole('heading', { name: 'Pair this browser' });
  const reply = page.getByRole('main').getByText('A secret reply');
  const sent = [];
  page.on('request', (request) => sent.push(request.url()));

  // A notification's link is kept while the browser is paired.
  await page.goto(`${web.link.origin}/#/session/${id}`);
  await page.getByLabel('Link or code').fill('nonsense');
  await page.keyboard.press('Enter');
  await page.getByRole('alert').getByText('troupe web pair').waitFor();
  await shoot(page, 'pair');
  await page.getByLabel('Link or code').fill(web.link.href);
  await page.getByRole('button', { name: 'Pair' }).click();
  await reply.waitFor();

  // The spent link does a paired browser no harm, and leaves the address.
  const spent = web.link.href;
  await web.crash();
  await page.goto(spent);
  await page.getByRole('link', { name: /walrus/ }).click();
  await reply.waitFor();
  const token = await page.evaluate(() => localStorage.getItem('token'));
  assert.deepEqual(sent.filter((url) => url.includes(token)), []);
  assert.deepEqual(await page.context().cookies(), []);

  const [device, ...others] = (await troupe('web', 'devices')).trim().split('\n');
  assert.deepEqual(others, []);
  assert.match(device, /^\w+ +Chrome on Linux/);
  const box = page.getByRole('textbox', { name: 'Prompt' });
  await box.fill('half a thought');
  await troupe('web', 'devices', '--rm', device.split(' ')[0]);
  await unpaired.waitFor();
  assert.doesNotMatch(await page.locator('body').textContent() + await page.title(), /walrus|secret/);

  await page.reload();
  await page.goto(spent);
  await page.getByRole('alert').getByText('has been used').waitFor();
  assert.doesNotMatch(page.url(), /code/);

  // A read-only link gives no controls, also at a server that has them.
  const create = page.getByRole('link', { name: 'New session' });
  await page.goto(`${web.link.origin}/${(await serve('--read-only')).link.hash}`);
  await page.getByRole('link', { name: /walrus/ }).waitFor();
  assert.equal(await create.count(), 0);
  const main = page.getByRole('main');
  const changers = () => main.getByRole('textbox').or(main.getByRole('button')).count();
  await go(page, `#/session/${id}`);
  await reply.waitFor();
  assert.equal(await changers(), 0);
  await go(page, `#/session/${id}/review`);
  await main.getByText('new line').click();
  assert.equal(await changers(), 0);
  await go(page, '#/new');
  await main.getByText('This page only watches').waitFor();
  await main.locator('form').waitFor({ state: 'attached' });
  assert.equal(await changers(), 0);

  // A draft outlives its pairing, and can be read after its session is deleted.
  await page.goto((await linkOf(start('web', 'pair', '--port', web.link.port))).href);
  await create.waitFor();
  await go(page, `#/session/${id}`);
  await eventually(async () => await box.inputValue() === 'half a thought', 'the draft');
  await troupe('rm', '--force', id);
  await main.locator('pre', { hasText: 'half a thought' }).waitFor();
});
