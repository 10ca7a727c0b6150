// The prompt box and the controls of a session: no draft is lost, and nothing happens twice.
import { assert, crash, events, eventually, json, modelBodies, open, prompt, read, repository, script, serve, shoot, test, troupe, write } from './harness.mjs';

await test(async () => {
  repository({ 'a.txt': 'one\n', '.claude/commands/greet.md': '---\ndescription: Say hello\n---\nGreet $ARGUMENTS\n' });
  script(['Hello', 'Read', 'Once', 'Greeted', 'Shared', 'Stored', { wait: 'go', text: 'Unsteered' }, { wait: 'never' }]);
  const id = await prompt('--mode', 'ask', 'start');
  const web = await serve();
  const page = await open(web, `#/session/${id}`);
  const button = (name, within = page) => within.getByRole('button', { name, exact: true });
  const box = page.getByRole('textbox', { name: 'Prompt' });
  const dialog = page.getByRole('dialog');
  const holds = (text) => eventually(async () => await box.inputValue() === text, `"${text}" in the box`);
  const emptied = () => holds('');
  const attach = (tab, name) => tab.locator('[type=file]').setInputFiles({ name, mimeType: '', buffer: Buffer.from(name) })
    .then(() => button(`Remove ${name}`, tab).waitFor());
  const enter = (text) => box.fill(text).then(() => box.press('Enter'));
  const choose = (name) => button('More actions').click().then(() => button(name).click());
  const replied = (text) => page.getByText(text, { exact: true }).waitFor().then(() => button('Send').waitFor());
  const shown = () => json('show', id);

  // A draft outlives a reload, with its attachments.
  await replied('Hello');
  await box.fill('see @a.txt');
  await page.locator('[type=file]').setInputFiles([{ name: 'b.txt', mimeType: 'text/plain', buffer: Buffer.from('two') }, { name: 'empty', mimeType: '', buffer: Buffer.of() }]);
  await button('Remove b.txt').waitFor();
  await shoot(page, 'prompt');
  await page.reload();
  await button('Send').click();
  await replied('Read');
  await emptied();
  assert.deepEqual((await events(id, 'prompt'))[1].attachments.map(({ name, text }) => [name, text ?? '']), [['b.txt', 'two'], ['empty', ''], ['a.txt', 'one\n']]);

  // The host takes a prompt, but its reply is lost, and everything crashes. What was typed meanwhile stays.
  await page.route('**/api/prompt', (route) => route.fetch(), { times: 1 });
  write('c.txt', 'before');
  await enter('once @c.txt ');
  await replied('Once');
  await page.keyboard.type('next');
  write('c.txt', 'after');
  await crash();
  await web.crash();
  await page.reload();
  await holds('next');

  // Commands.
  await enter('/gret you');
  await page.getByRole('alert').getByText('/gret is no command').waitFor();
  assert.equal(await box.inputValue(), '/gret you');
  await box.fill('/');
  await page.getByRole('option', { name: 'Say hello' }).waitFor();
  await shoot(page, 'commands');
  await enter('/gr');
  await page.keyboard.type('you\n');
  await replied('Greeted');
  await emptied();

  // Two tabs have one draft. Offline, a second Enter sends nothing twice, nor what is typed after it.
  const other = await page.context().newPage();
  const otherBox = other.getByRole('textbox', { name: 'Prompt' });
  await other.goto(page.url());
  await otherBox.fill('shared');
  await attach(other, 'c');
  await attach(page, 'd');
  await button('Remove c').waitFor();
  await holds('shared');
  await page.context().setOffline(true);
  await box.press('Enter');
  for (const key of ['Backspace', 'd', 'Enter', 'x']) await box.press(key);
  await eventually(async () => await otherBox.inputValue() === 'sharedx');
  await page.context().setOffline(false);
  await replied('Shared');
  await holds('x');
  await button('Remove d', other).waitFor({ state: 'detached' });
  await other.close();
  assert.deepEqual((await events(id, 'prompt')).at(-1).attachments.map(({ name }) => name), ['c', 'd']);

  // With the browser's storage full, a draft still outlives a reload.
  await page.evaluate(() => {
    for (let size = 1 << 23; size; size >>= 1) {
      try { localStorage.setItem(size, 'x'.repeat(size)); } catch { /* a smaller one may fit */ }
    }
  });
  await box.fill('no room for this one anywhere');
  await page.getByRole('alert').getByText('storage is full').waitFor();
  await page.reload();
  await box.press('Enter');
  await replied('Stored');
  await emptied();

  await page.evaluate(() => Object.keys(localStorage).filter(Number).forEach((key) => localStorage.removeItem(key)));
  await enter('!echo changed >a.txt');
  await eventually(() => read('a.txt') === 'changed\n');
  await troupe('wait', id);

  // A rewind drops a later edit of the user's only after a second confirmation.
  write('a.txt', 'mine\n');
  await choose('Rewind');
  await dialog.getByText('the checkbox drops that, and “Take back the last rewind” then brings it back').waitFor();
  await dialog.getByLabel('Drop later edits').check();
  await dialog.getByText('a.txt |').waitFor();
  await shoot(page, 'rewind');
  await button('Rewind', dialog).click();
  await dialog.waitFor({ state: 'detached' });
  assert.equal(read('a.txt'), 'one\n');

  // A running turn is steered, paused and stopped, with what is queued behind it.
  const { length: asked } = modelBodies();
  await enter('work');
  await eventually(() => modelBodies().length > asked);
  await emptied();
  for (const way of ['Steer', 'Queue']) {
    await box.fill(`by ${way}`);
    await button(way).click();
    await emptied();
  }
  await page.reload();
  await page.locator('.queued', { hasText: /Queued\s*by Queue/ }).waitFor();
  await shoot(page, 'running');
  await choose('Delete');
  await button('Delete', dialog).click();
  await dialog.getByText('delete the session with the checkbox').waitFor();
  await dialog.getByLabel('Stop its work').waitFor();
  await button('Cancel', dialog).click();
  await button('Pause').click();
  write('go');
  await button('Resume').click();
  await button('Pause').waitFor();
  await button('Stop').click();
  await button('Send').waitFor();
  await page.locator('.queued').first().waitFor({ state: 'detached' });
  const prompts = await events(id, 'prompt');
  assert.deepEqual(prompts.map(({ text }) => text.trim()), ['start', 'see @a.txt', 'once @c.txt', 'Greet you', 'shared',
    'no room for this one anywhere', 'echo changed >a.txt', 'work', 'by Steer', 'by Queue']);
  assert.deepEqual(prompts.filter(({ steer }) => steer).map(({ text }) => text), ['by Steer']);
  assert.deepEqual((await shown()).turns.slice(-2).map(({ status }) => status), ['stopped', 'stopped']);

  await page.getByLabel('Mode', { exact: true }).selectOption('plan');
  await eventually(async () => (await shown()).mode === 'plan');
  await page.getByLabel('Model').selectOption('Another model…');
  await dialog.getByRole('textbox').fill('nobody/model');
  await page.keyboard.press('Enter');
  await dialog.getByRole('alert').getByText('nobody').waitFor();
  await dialog.getByRole('textbox').fill('ollama/other');
  await page.keyboard.press('Enter');
  await eventually(async () => await page.getByLabel('Model', { exact: true }).inputValue() === 'ollama/other');

  await choose('Rename');
  await page.keyboard.type('walrus\n');
  await page.getByRole('heading', { name: 'walrus' }).waitFor();

  // A fork whose reply is lost is made once.
  await page.route('**/fork', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await choose('Fork');
  await dialog.getByLabel('Name').fill('copy');
  await dialog.getByLabel('worktree').check();
  await shoot(page, 'fork');
  await button('Fork', dialog).click();
  await page.getByRole('heading', { name: 'copy' }).waitFor();
  const names = async () => (await json('ls')).map(({ name }) => name).sort();
  assert.deepEqual(await names(), ['copy', 'walrus']);

  // Work that is not merged is deleted only after a second confirmation.
  write(`${(await json('show', 'copy')).cwd}/precious`, 'work');
  await choose('Delete');
  await button('Delete', dialog).click();
  await dialog.getByLabel('drop what is not merged').check();
  await shoot(page, 'delete');
  await button('Delete', dialog).click();
  await dialog.waitFor({ state: 'detached' });
  assert.deepEqual(await names(), ['walrus']);
});
