// Each answer reaches the host; none is given by accident, and no text is lost to another client.
import { assert, events, eventually, modelBodies, open, prompt, read, script, serve, shAwait, shoot, test, troupe, write } from './harness.mjs';

const question = (text) => ({ calls: [{ name: 'ask', input: { question: text, options: ['Red', 'Blue'] } }] });
const heard = (text) => eventually(() => JSON.stringify(modelBodies().at(-1)).includes(text), text);

await test(async () => {
  script([
    { bash: `${shAwait('go')} # \u202e` },
    { bash: 'touch first' },
    { bash: 'mkdir one' },
    { calls: [{ name: 'write', input: { path: 'notes.txt', content: 'a new line\n' } }] },
    { bash: 'rm first' },
    { bash: 'rmdir one' },
    question('Which colour?'),
    question('Which other colour?'),
    'Done',
  ]);
  const id = await prompt('--mode', 'ask', 'work');
  const web = await serve();
  const opened = await eventually(async () => (await events(id, 'request.opened'))[0]?.request);
  const page = await open(web, `#/session/${id}/request/${opened}`);
  const button = (name) => page.getByRole('button', { name, exact: true });
  const card = (text) => page.getByRole('region', { name: /Permission|Question/ }).filter({ hasText: text });

  // The whole command is shown, with what could disguise it spelt out.
  await card('‹U+202E›').waitFor();
  await button('Allow').click();
  await card('').waitFor({ state: 'detached' });

  // A request cannot be answered as it appears, nor by a press that began before it could.
  const appeared = page.evaluate(() => new Promise((resolve) => new MutationObserver(() => {
    const allow = [...document.querySelectorAll('button')].find(({ textContent }) => textContent === 'Allow');
    if (allow) resolve(allow.disabled);
  }).observe(document.body, { childList: true, subtree: true })));
  await page.evaluate(() => {}); // Scripts run in order, so the observer is now in place.
  write('go');
  assert.equal(await appeared, true);
  await button('Allow').click({ trial: true });
  await button('Allow').hover();
  await page.mouse.down();
  await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
  await eventually(() => button('Allow').isEnabled());
  await page.mouse.up();
  await shoot(page, 'request');
  await button('This session').click();

  await card('mkdir one').getByRole('button', { name: 'Edit' }).click();
  await page.getByLabel('Rules').fill(' ');
  await button('Always').click();
  await page.getByRole('alert').getByText('no rule is left').waitFor();
  await page.getByLabel('Rules').fill('bash(mkdir two)');
  await button('Always').click();

  await card('a new line').getByRole('textbox').fill('ok');
  await button('Deny').click();
  await page.getByRole('alert').getByText('nothing was denied').waitFor();

  // A denial's text outlives a reload and a crash.
  await card('a new line').getByRole('textbox').fill('use the wiki');
  await shoot(page, 'request-diff');
  await web.crash();
  await page.reload();
  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByRole('textbox', { name: 'Say what to do' }).waitFor();
  await button('Deny').click();
  await heard('use the wiki');

  // A second tab does not take it for unsent.
  await other.getByText('rm first').first().waitFor();
  await other.getByRole('region', { name: 'Unsent answer' }).waitFor({ state: 'detached' });
  await other.close();
  assert.equal(read('notes.txt'), '');
  assert.match(await troupe('rules'), /bash\(mkdir two\)/);

  // Another client answers while the user types: the typing goes on, and the text can still be sent.
  await card('rm first').getByRole('textbox').fill('keep it');
  await troupe('answer', id, 'allow');
  const unsent = page.getByRole('region', { name: 'Unsent answer' });
  await unsent.waitFor();
  await page.keyboard.type(', please');
  await card('rmdir one').waitFor();
  await shoot(page, 'request-closed');
  await page.reload();
  await button('Send as a prompt').click();
  await unsent.waitFor({ state: 'detached' });

  // Another client's denial overtakes this one.
  await card('rmdir one').getByRole('textbox').fill('too late');
  await page.route('**/answer', (route) => troupe('answer', id, 'deny', 'sooner').then(() => route.continue()), { times: 1 });
  await button('Deny').click();
  await unsent.getByText('has not got your text').waitFor();
  assert.equal(await unsent.getByRole('textbox').inputValue(), 'too late');
  await button('Discard').click();
  await heard('keep it, please');

  await card('Which colour?').getByRole('textbox').fill('a dark one');
  await shoot(page, 'question');
  await button('Blue').click();
  await heard('Blue\\na dark one');

  // A late answer to a question becomes a prompt.
  await card('Which other colour?').getByRole('textbox').fill('Green');
  await troupe('answer', id, 'Red');
  await unsent.waitFor();
  await page.keyboard.press('Enter');
  await heard('My answer: Green');
  await unsent.waitFor({ state: 'detached' });
  assert.deepEqual((await events(id, 'request.closed')).map(({ answer }) => answer), ['allow', 'session', 'always', 'deny', 'allow', 'deny', 'Blue', 'Red']);
});
