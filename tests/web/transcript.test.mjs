// Watching a session: all that a transcript shows, through crashes, and scrolling in a long one.
import {
  assert, crash, eventually, go, json, open, PIXEL, prompt, script, serve, shAwait, shoot, test, troupe, write,
} from './harness.mjs';

const REPORT = `## What changed

The parser now keeps **quoted commas**, as [the RFC](https://example.com/rfc4180) asks of \`split\`.

- HTML stays text: <img src=x onerror="alert(1)">
- So does [a script](javascript:alert(1)), and ![no image is fetched](https://example.com/a.png)

| Case | Before | After |
|---|---|---|
| Quoted | 3 fields | 2 fields |

\`\`\`js
const fields = split(line, { separator: ',', quote: '"', trim: true, skipEmptyLines: true, limit: 1000 });
\`\`\`
`;

const call = (name, input) => ({ calls: [{ name, input }] });
const plan = (...statuses) => call('plan', {
  entries: ['Find the fault', 'Mend the parser', 'Run the tests'].map((content, index) => ({ content, status: statuses[index] })),
});

async function showsEveryKindOfBlock(page, web) {
  write('parse.sql', 'select a\n-- a comment\nlimit 10;\n');
  write('chart.png', PIXEL);
  script({
    Survey: [{ wait: 'surveyed', text: 'Two callers.' }],
    '': [
      { thinking: 'The split ignores quotes.', ...plan('in_progress', 'pending', 'pending') },
      plan('completed', 'in_progress', 'pending'),
      { calls: [{ name: 'read', input: { path: 'parse.sql' } }, { name: 'read', input: { path: 'chart.png' } }] },
      call('edit', { path: 'parse.sql', old: '-- a comment\nlimit 10;', new: '-- a remark\nlimit 20;' }),
      call('bash', { command: `echo serving $((4000 + 4000)); ${shAwait('never')}`, background: true }),
      { bash: 'seq 2000' },
      call('agent', { prompt: 'Survey the callers' }),
      { bash: `echo passed $((6 * 7)); ${shAwait('tested')}; echo all $((7 * 7)); exit 3` },
      { chunks: ['First half, ', { wait: 'written' }, 'second half.\n\n', REPORT] },
    ],
  });
  const id = await prompt('--mode', 'auto', 'Mend the CSV parser');
  await go(page, `#/session/${id}`);
  const log = page.getByRole('log');
  const fold = (text) => log.locator('details', { has: page.locator('summary', { hasText: text }) });

  await page.getByRole('link', { name: /^Subagent/ }).click();
  await page.getByRole('heading', { name: 'Survey the callers' }).waitFor();
  write('surveyed');
  await log.getByText('Two callers.').waitFor();
  await page.getByRole('link', { name: 'Parent' }).click();

  await log.getByRole('listitem').filter({ hasText: 'Mend the parser' }).getByRole('img', { name: 'in progress' }).waitFor();
  assert.equal(await log.getByRole('listitem').count(), 3, 'the earlier plan is folded');
  await eventually(() => log.locator('img').evaluate((image) => image.naturalWidth === 1), 'the image');
  await log.getByText('Thought').click();
  await log.getByText('The split ignores quotes.').waitFor();

  assert.equal(await log.getByRole('insertion').count(), 0);
  await fold('+2 −2').locator('summary').press('Enter');
  await log.getByRole('insertion').first().waitFor();
  assert.deepEqual(await log.getByRole('deletion').allTextContents(), ['-- a comment', 'limit 10;']);
  assert.deepEqual(await log.locator('ins mark').allTextContents(), ['remark', '20']);

  await fold('seq 2000').locator('summary').click();
  await log.getByText('1999\n2000').waitFor();
  assert.doesNotMatch(await fold('seq 2000').innerText(), /^1000$/m);
  await log.getByRole('button', { name: 'Show all' }).click();
  await log.getByText('999\n1000\n1001').waitFor();
  await fold('seq 2000').locator('summary').click();

  // A running call shows its output, and stays unfolded as it goes on.
  await log.getByText('passed 42').waitFor();
  await shoot(page, 'session-running');
  await fold('echo passed').locator('summary').click();
  await web.crash();
  write('tested');
  await log.getByText('passed 42\nall 49').waitFor();

  await log.getByText('First half,').waitFor();
  await crash();
  await web.kill();
  write('written');
  await troupe('wait', id);
  await web.start();
  await log.getByRole('heading', { name: 'What changed' }).waitFor();
  await log.getByText('skipEmptyLines').waitFor();
  const watched = await log.locator('.is-prompt, .is-reply, .is-note, summary').allTextContents();
  assert.equal(watched.join().match(/Server restarted|Interrupted/g).length, 1);
  assert.equal(watched.join().match(/second half/g).length, 1);

  await log.getByText('<img src=x onerror="alert(1)">').waitFor();
  await log.getByRole('cell', { name: '2 fields' }).waitFor();
  const links = await log.locator('.prose a').evaluateAll((all) => all.map(({ protocol, rel }) => `${protocol} ${rel}`));
  assert.deepEqual([...new Set(links)], ['https: noopener noreferrer']);
  await shoot(page, 'session-done');

  await page.reload();
  await log.getByText('skipEmptyLines').waitFor();
  assert.deepEqual(await log.locator('.is-prompt, .is-reply, .is-note, summary').allTextContents(), watched);

  await page.getByRole('button', { name: /^Task echo/ }).click();
  await page.getByRole('dialog').getByText('serving 8000').waitFor();
  await shoot(page, 'session-task');
  await page.getByRole('button', { name: 'Kill' }).click();
  await page.getByRole('button', { name: /^Task echo/ }).waitFor({ state: 'detached' });
  assert.equal((await json('tasks', id))[0].status, 'killed');

  await page.getByRole('textbox', { name: 'Prompt' }).fill('!echo mine $((3 * 3))');
  await page.keyboard.press('Enter');
  await log.locator('.output', { hasText: 'mine 9' }).waitFor();
}

async function keepsItsPlaceInALongSession(page) {
  const TURNS = 8;
  script(Array.from({ length: TURNS + 2 }, (_, turn) => `${'Many words. '.repeat(1500)}\n\nEnd of reply ${turn}`));
  const id = await prompt('Prompt 0');
  for (let turn = 1; turn < TURNS; turn++) await prompt('--session', id, `Prompt ${turn}`);
  await troupe('wait', id);

  const log = page.getByRole('log');
  const topOf = async (text) => (await log.getByText(text, { exact: true }).boundingBox()).y;
  const isInView = async (text) => (await topOf(text)) > 0 && (await topOf(text)) < page.viewportSize().height - 100;
  const prompts = () => log.locator('.is-prompt').allTextContents();
  await go(page, `#/session/${id}`);
  await eventually(() => isInView(`End of reply ${TURNS - 1}`));
  assert.ok((await prompts()).length < TURNS, 'it opens with only its end');

  // Earlier turns come in above, and what is being read does not move.
  for (let first; (first = (await prompts())[0]) !== 'Prompt 0';) {
    const top = await log.evaluate((element) => {
      element.closest('.scroll').scrollTop = 0;
      return element.querySelector('.is-prompt p').getBoundingClientRect().top;
    });
    await eventually(async () => (await prompts())[0] !== first, 'earlier turns');
    assert.ok(Math.abs((await topOf(first)) - top) < 2, `${first} moved`);
  }
  assert.deepEqual(await prompts(), Array.from({ length: TURNS }, (_, turn) => `Prompt ${turn}`));

  const top = await topOf('Prompt 0');
  await troupe('run', '--session', id, 'One more');
  await log.getByText(`End of reply ${TURNS}`).waitFor();
  assert.equal(await topOf('Prompt 0'), top);

  await page.getByRole('button', { name: 'Latest' }).click();
  await troupe('run', '--session', id, 'The last');
  await eventually(() => isInView(`End of reply ${TURNS + 1}`));

  await troupe('rm', id);
  await page.getByRole('link', { name: 'Back to the inbox' }).waitFor();
}

await test(async () => {
  const web = await serve();
  const page = await open(web);
  await showsEveryKindOfBlock(page, web);
  await keepsItsPlaceInALongSession(page);
});
