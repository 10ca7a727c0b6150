// The entries of a try side by side, and merging two of them, the second through a conflict.
import { assert, json, open, read, repository, script, serve, shoot, test, troupe } from './harness.mjs';

await test(async () => {
  repository({ 'answer.txt': 'unknown\n' });
  script([{ bash: 'git branch --show-current > answer.txt' }, 'Answered.', { bash: 'echo both > answer.txt' }, 'Settled.']);
  await troupe('try', '-n', 2, '--name', 'quiz', '--mode', 'auto', '--max-rounds', 1, '--until', 'cat answer.txt; grep -q 1 answer.txt', 'Find the answer');
  const second = (await json('ls')).find(({ name }) => name === 'quiz-2');
  const page = await open(await serve(), `#/session/${second.id}/review`);
  await page.getByRole('main').getByRole('link', { name: 'Compare' }).click();
  const [one, other] = ['quiz-1', 'quiz-2'].map((name) => page.getByRole('main').getByRole('region', { name }));
  await one.getByText('The check passes').waitFor();
  await other.getByText('The check still fails').waitFor();
  await other.getByText('unknown').waitFor();
  const [left, right] = [await one.boundingBox(), await other.boundingBox()];
  assert.ok(left.y === right.y && left.x < right.x);
  await shoot(page, 'try');

  const dialog = page.getByRole('dialog');
  await one.getByRole('button', { name: 'Merge' }).click();
  await dialog.getByRole('button', { name: 'Merge' }).click();
  await one.getByText('Merged into main').waitFor();
  await other.getByRole('button', { name: 'Merge' }).click();
  await dialog.getByLabel('resolve a conflict').check();
  await dialog.getByRole('button', { name: 'Merge' }).click();
  await other.getByText('Merged into main').waitFor();
  assert.equal(read('answer.txt'), 'both\n');
});
