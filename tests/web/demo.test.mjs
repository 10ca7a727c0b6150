// `troupe demo --web` shows a session in each state, and leaves nothing behind.
import fs from 'node:fs';
import { assert, linkOf, open, shoot, start, test } from './harness.mjs';

await test(async () => {
  process.env.TMPDIR = process.cwd();
  const demo = start('demo', '--web');
  const page = await open({ link: await linkOf(demo) });

  const groups = {
    'Needs you': ['release', 'cache', 'comments'],
    'Ready for review': ['slugs', 'fix-1', 'fix-2', 'fix-3'],
    Failed: ['upgrade'],
    Running: ['import'],
    Idle: ['latency', 'notes'],
  };
  for (const [name, sessions] of Object.entries(groups)) {
    const region = page.getByRole('region', { name });
    await region.waitFor();
    assert.deepEqual((await region.locator('b').allTextContents()).sort(), sessions.sort(), name);
  }
  assert.equal(await page.title(), '(3) troupe');
  assert.match(await page.getByRole('link', { name: /^slugs/ }).innerText(), /2 files \+4 −1\s+check passed[^]*\$0\.\d\d/);
  assert.equal(await page.getByRole('link', { name: 'Compare side by side' }).count(), 1);
  await shoot(page, 'inbox');

  const [, folder] = demo.err.match(/^(.*)\/project$/m);
  assert.ok(fs.existsSync(folder));
  await page.close();
  assert.equal((await demo.kill('SIGINT')).exit, 130);
  assert.equal(fs.existsSync(folder), false);
});
