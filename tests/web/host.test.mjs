// The host's screen: actors, a restart, a trouble that comes and goes, and a host that is down.
import { assert, crash, json, open, serve, shoot, test, troupe } from './harness.mjs';

await test(async () => {
  const web = await serve();
  const page = await open(web);
  await page.getByRole('link', { name: 'Host' }).click();
  await page.getByText('No troubles').waitFor();

  await crash('shell');
  await page.getByRole('row', { name: /^shell ok 1 / }).waitFor();

  const { actors } = await json('status');
  const { pid } = actors.find(({ name }) => name === 'plugins');
  process.kill(pid, 'SIGSTOP');
  await page.getByText('plugins: it does not answer').waitFor();
  process.kill(pid, 'SIGCONT');
  await page.getByText('No troubles').waitFor();
  await shoot(page, 'host');

  await troupe('down');
  await page.getByText('The host is not running').waitFor();
  await shoot(page, 'host-down');
  await page.getByRole('button', { name: 'Start the host' }).click();
  await page.getByText('No troubles').waitFor();
  assert.equal(web.command.exit, null);
});
