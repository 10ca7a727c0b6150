// The inbox follows the sessions through crashes, has more on request, and searches.
import { assert, crash, eventually, open, prompt, script, serve, shAwait, shoot, test, troupe, write } from './harness.mjs';

const FORK_COUNT = 40; // more than a stream starts with

await test(async () => {
  script({
    deploy: [{ bash: shAwait('go') }, 'Deployed to <b>walrus</b> bay'],
    break: [{ status: 400, text: 'no such thing' }],
  });
  const web = await serve();
  const page = await open(web);
  const group = (name) => page.getByRole('region', { name });
  const entry = (name, session) => group(name).getByRole('link', { name: new RegExp(`^${session}\\b`) });
  const titled = (title) => eventually(async () => (await page.title()) === title, title);
  const api = (path, body) => page.evaluate(async ([url, sent]) => {
    const headers = { authorization: `Bearer ${localStorage.token}`, 'content-type': 'application/json' };
    const reply = await fetch(url, { headers, method: sent ? 'POST' : 'GET', body: JSON.stringify(sent) });
    return { status: reply.status, ...await reply.json() };
  }, [path, body]);
  await page.getByText('No sessions yet').waitFor();

  // A session goes through the groups, and its row keeps the focus.
  await prompt('--name', 'ship', '--mode', 'ask', '--no-sandbox', 'deploy <i>it</i>');
  await entry('Needs you', 'ship').focus();
  await titled('(1) troupe');
  assert.match(await entry('Needs you', 'ship').innerText(), /deploy <i>it<\/i>\s+Permission\s.*until/);
  await troupe('answer', 'ship', 'allow');
  await entry('Running', 'ship').waitFor();
  await titled('troupe');
  await crash();
  write('go');
  await entry('Idle', 'ship').waitFor();
  assert.match(await page.locator(':focus').innerText(), /^ship/);
  assert.equal(await page.getByRole('region').count(), 1);

  // Of many, the latest are shown, and the others on request.
  const broken = await prompt('--name', 'broken', 'break');
  await entry('Failed', 'broken').getByText('no such thing').waitFor();
  for (let at = 1; at <= FORK_COUNT; at++) {
    assert.equal((await api(`/api/sessions/${broken}/fork`, { key: `key${at}`, name: `copy${at}` })).status, 200);
  }
  await page.reload();
  await page.getByRole('heading', { name: 'Failed 25+' }).waitFor();
  await entry('Idle', 'ship').waitFor();
  assert.equal(await group('Failed').getByRole('link').count(), 10);

  // Search finds what was said, and names that the page has not been sent.
  await page.keyboard.press('/');
  await page.keyboard.type('BAY walrus');
  await entry('Results', 'ship').getByText('Deployed to <b>walrus</b> bay').waitFor();
  assert.deepEqual(await page.locator('mark').allInnerTexts(), ['walrus', 'bay']);
  await shoot(page, 'search');
  const box = page.getByRole('searchbox', { name: 'Search' });
  await box.fill('broken');
  await entry('Results', 'broken').waitFor();
  await box.fill('(quokka');
  await page.getByText('No session has all of these words').waitFor();
  await box.press('Escape');

  await group('Failed').getByRole('button', { name: 'Show more' }).click();
  await page.getByRole('heading', { name: `Failed ${FORK_COUNT + 1}`, exact: true }).waitFor();
  assert.equal(await group('Failed').getByRole('link').count(), FORK_COUNT + 1);

  // Older rows are kept up to date too, even by what happens while nothing is served.
  await troupe('rm', 'copy1');
  await entry('Failed', 'copy1').waitFor({ state: 'detached' });
  await web.kill();
  await troupe('rm', 'copy2');
  await troupe('rename', 'copy3', 'renamed');
  await web.start();
  await entry('Failed', 'renamed').waitFor();
  await entry('Failed', 'copy2').waitFor({ state: 'detached' });
  assert.equal(await group('Failed').getByRole('link').count(), FORK_COUNT - 1);

  await troupe('down');
  await page.getByText('The host is down').waitFor();
  await troupe('up');
  await page.getByText('The host is down').waitFor({ state: 'hidden' });

  await entry('Idle', 'ship').press('Enter');
  await page.locator('[aria-current=page]', { hasText: 'ship' }).waitFor();
  await shoot(page, 'sidebar');

  for (const [path, cause] of [['events?after=-1', /after/], ['sessions?group=odd', /group/], ['sessions?before=1x', /before/], ['search?q=+', /words/]]) {
    const { status, error } = await api(`/api/${path}`);
    assert.deepEqual([status, cause.test(error)], [400, true], path);
  }
});
