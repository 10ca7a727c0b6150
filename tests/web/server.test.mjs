// `troupe web` as a program, with no browser: its arguments, bad requests, and how it ends.
import fs from 'node:fs';
import { assert, configure, eventually, pair, prompt, read, serve, shAwait, start, test, write } from './harness.mjs';

await test(async () => {
  const mistakes = [
    [['--port', '65536'], 2, /a port from 1 to 65535/],
    [['device'], 2, /neither pair nor devices/],
    [['--rm', 'x'], 2, /web devices/],
    [['devices', '--read-only'], 2, /--read-only is for/],
    [['--listen', 'nowhere'], 1, /--listen/],
  ];
  for (const [args, exit, words] of mistakes) {
    const command = await start('web', ...args).ended;
    assert.deepEqual([command.exit, command.out], [exit, ''], command.err);
    assert.match(command.err, words);
  }
  assert.equal((await start('status').ended).exit, 1, 'a mistake has started the host');

  const web = await serve();
  const headers = await pair(web);
  const ask = (method, path, body) => fetch(new URL(path, web.link), { method, headers, body });
  for (const body of ['{', '[]', 'null', '{"a":"\0"}', Buffer.from('{"a":"\xff"}', 'latin1'), '['.repeat(9999)]) {
    const reply = await ask('POST', '/api/host/up', body);
    assert.equal(reply.status, 400);
    assert.match((await reply.json()).error, /must be a JSON object/);
  }
  for (const [method, path] of [['GET', '/api/host/up'], ['POST', '/api/host'], ['GET', '/api/host/'],
    ['POST', '/api/sessions//answer'], ['POST', '/api/sessions/a/b/answer'], ['GET', '/types.d.ts']]) {
    assert.equal((await ask(method, path)).status, 404, `${method} ${path}`);
  }

  // A prompt is the same prompt, though a file that it names has gone.
  write('a.txt', 'one');
  const again = JSON.stringify({ key: 'once', session: await prompt('start'), text: 'see @a.txt', mentions: true });
  assert.equal((await ask('POST', '/api/prompt', again)).status, 200);
  fs.rmSync('a.txt');
  assert.equal((await ask('POST', '/api/prompt', again)).status, 200);

  // A prompt that waits for its key holds up neither other requests nor the end.
  configure({ providers: { locked: { api: 'openai-chat', base_url: 'http://127.0.0.1:1', key_command: `echo >${process.cwd()}/asked; ${shAwait('unlocked')}` } } });
  const waiting = ask('POST', '/api/prompt', JSON.stringify({ key: 'locked', model: 'locked/model', text: 'hi' })).catch(() => 'cut');
  await eventually(() => read('asked'));
  assert.equal((await ask('GET', '/api/sessions')).status, 200);
  const ended = web.kill('SIGTERM');
  assert.equal(await waiting, 'cut');
  write('unlocked');
  assert.equal((await ended).exit, 0);
  await web.start();

  // An open stream does not hold it up, and the host stays.
  for (const signal of ['SIGINT', 'SIGTERM']) {
    const stream = await ask('GET', '/api/events');
    assert.equal(stream.status, 200);
    assert.deepEqual([(await web.kill(signal)).exit, web.command.err], [0, '']);
    await stream.text().catch(() => {});
    assert.equal((await start('status').ended).exit, 0);
    await web.start();
  }
});
