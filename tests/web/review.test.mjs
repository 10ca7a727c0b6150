// A new session in a worktree, its review with comments, and its merge. Then a hosted agent with no worktree.
import { assert, configure, crash, events, eventually, go, json, open, PHONE, read, repository, script, SCRIPTED_AGENT, serve, sh, shAwait, shoot, test, troupe, write } from './harness.mjs';

await test(async () => {
  const numbered = (name) => Array.from({ length: 20 }, (_, at) => `${name} ${at + 1}\n`).join('');
  repository({ '.gitignore': 'go\n', 'sum.js': 'function sum(a, b) {\n  return a - b;\n}\n', 'old.txt': numbered('kept'), 'lib/x': '' });
  script([
    { bash: String.raw`sed -i 's/a - b/a + b/' sum.js; echo '// to do' >> sum.js; mv old.txt new.txt; printf '\0\1' > logo.png
      echo odd > "$(printf 'a b\n<i>"\377')"; seq 1 5000 | sed 's/^/a long line, number /' > zoo.txt` },
    'Fixed the sum.',
    { bash: String.raw`sed -i -e '1i // Adds.' -e '/to do/d' sum.js` },
    'Tidied.',
    'Noted.',
  ]);
  configure({
    models: { 'openai/mock': { price: { input: 3, output: 15 } } },
    agents: { mine: SCRIPTED_AGENT },
  });
  const web = await serve();
  const page = await open(web, '#/new');
  const main = page.getByRole('main');
  const press = (name, within = main) => within.getByRole('button', { name, exact: true }).click();

  // The form outlives a reload and a refusal.
  await main.getByLabel('Prompt').fill('Fix the sum');
  await main.getByLabel('Folder').fill('li');
  await main.locator('#folders option[value=lib]').waitFor({ state: 'attached' });
  await main.getByLabel('Worktree').check();
  await main.getByRole('combobox', { name: 'Mode', exact: true }).selectOption('auto');
  await main.getByLabel('Budget').fill('5');
  await main.getByLabel('Check').fill('echo all is well');
  await main.locator('[type=file]').setInputFiles({ name: 'spec.txt', mimeType: 'text/plain', buffer: Buffer.from('Add them') });
  await main.getByText('spec.txt').waitFor();
  await page.reload();
  await press('Start');
  await main.getByRole('alert').getByText('/li').waitFor();
  await main.getByLabel('Folder').fill('.');
  await shoot(page, 'new');
  await press('Start');
  await page.waitForURL(/#\/session\//);
  const id = page.url().split('/').pop();
  await troupe('wait', id);
  assert.deepEqual((await events(id, 'prompt'))[0].attachments.map(({ text }) => text), ['Add them']);

  // Each kind of file.
  await go(page, `#/session/${id}/review`);
  await main.getByText('The check passes').click();
  await main.getByText('all is well', { exact: true }).waitFor();
  await main.getByText('Renamed from old.txt. Its content is the same.').waitFor();
  await main.getByText('A binary file').waitFor();
  await main.getByText('a b\\n<i>"\uFFFD').waitFor();
  assert.equal(await main.getByText('a long line').count(), 0);
  await main.getByText('zoo.txt').click();
  await main.getByText('Show more (3,501 lines left)').click();
  await main.getByText('a long line, number 5000').waitFor({ state: 'attached' });
  await page.reload();

  // Comments follow their lines into a later diff, and one whose line has gone is kept apart.
  await main.getByText('return a + b').click();
  await page.keyboard.type('Mind overflow');
  await main.getByRole('button', { name: 'Comment on line 3', exact: true }).focus();
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await page.keyboard.type('Do what?');
  await main.getByLabel('Overall comment').fill('Nearly there');
  await shoot(page, 'review');
  await troupe('run', '-s', id, 'tidy');
  await main.getByText('Comments on lines that have changed since').waitFor();
  await page.reload();
  await main.getByText('// Adds.').waitFor();
  await main.getByText('The check passes (an earlier run)').waitFor();
  await shoot(page, 'review-changed');

  // The reply to their prompt is lost, and the page is loaded again.
  let arrived;
  await page.route('**/api/prompt', async (route) => (arrived = await route.fetch()), { times: 1 });
  await press('Send 2 comments');
  await eventually(() => arrived);
  await page.reload();
  await press('Send 2 comments');
  await page.waitForURL(new RegExp(`${id}$`));
  await troupe('wait', id);
  assert.deepEqual((await events(id, 'prompt')).slice(2).map(({ text }) => text), [
    'Please address these comments on your changes.\n\nNearly there\n\nsum.js:3\n>   return a + b;\n\nMind overflow\n\n' +
      'sum.js:4, as it was before the latest changes\n> // to do\n\nDo what?',
  ]);

  // Only what was seen is merged.
  await go(page, `#/session/${id}/review`);
  const dialog = page.getByRole('dialog');
  await press('Merge');
  await dialog.getByLabel('Message').fill('Mend the sum');
  await dialog.getByLabel('Squash').check();
  await dialog.getByLabel('Check').fill('echo it is broken; false');
  await shoot(page, 'merge');
  write(`${process.env.TROUPE_HOME}/worktrees/${id}/late.txt`, 'late\n');
  await press('Merge', dialog);
  await dialog.getByText('The files have changed since you looked').waitFor();
  await press('Cancel', dialog);

  // A check that fails, one that is stopped, and one that crosses crashes.
  async function merge(check) {
    await press('Merge');
    await dialog.getByLabel('Check').fill(check);
    await press('Merge', dialog);
    await dialog.waitFor({ state: 'detached' });
  }
  await merge('echo it is broken; false');
  await main.getByText('it is broken', { exact: true }).waitFor();
  await shoot(page, 'merge-failed');
  await merge(shAwait('go'));
  await press('Stop');
  await main.getByText('it was stopped').waitFor();
  await merge(shAwait('go'));
  await main.getByText('Checking the merged files').waitFor();
  await crash();
  await web.crash();
  write('go');
  await main.getByText('Merged into main').waitFor();
  await main.getByRole('button', { name: 'Merge' }).waitFor({ state: 'hidden' });
  await main.getByText('late.txt').waitFor();
  assert.equal(sh('git log --format=%s'), 'Mend the sum\nstart\n');
  assert.match(read('sum.js'), /a \+ b/);
  assert.equal((await events(id, 'merge.started')).length, 3);

  // On a phone, by keyboard. The form's reply is lost, and an edit that is taken back leaves it the same prompt.
  await page.setViewportSize(PHONE);
  await go(page, '#/new');
  await main.getByLabel('Prompt').fill('[{"write":"made.txt"},{"say":"Made it"}]');
  await main.getByLabel('Worktree').press('Space');
  await main.getByRole('combobox', { name: 'Agent' }).pressSequentially('mine');
  assert.match(await main.getByLabel('Budget').evaluate((box) => box.validationMessage), /Clear this/);
  await main.getByLabel('Budget').clear();
  arrived = null;
  await page.route('**/api/prompt', async (route) => (arrived = await route.fetch()), { times: 1 });
  await page.keyboard.press('Control+Enter');
  await eventually(() => arrived);
  await page.reload();
  for (const key of ['x', 'Backspace', 'Control+Enter']) await main.getByLabel('Prompt').press(key);
  await main.getByText('Made it', { exact: true }).waitFor();
  const [hosted, ...doubles] = (await json('ls')).filter((row) => row.id !== id);
  assert.deepEqual([hosted.agent, hosted.branch, doubles], ['mine', null, []]);
  await troupe('wait', hosted.id);
  await main.getByRole('link', { name: /^Review/ }).press('Enter');
  await main.locator('summary', { hasText: 'made.txt' }).waitFor();
  assert.equal(await main.getByRole('button', { name: 'Merge' }).count(), 0);
  await page.keyboard.press('/');
  await page.locator('[type=search]:focus').waitFor();
});
