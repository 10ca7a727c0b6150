// `troupe web` as a program, with no browser: its arguments, bad requests, and how it ends.
import { assert, serve, start, test } from './harness.mjs';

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
  const paired = await fetch(new URL('/api/pair', web.link), {
    method: 'POST', headers: { 'troupe-code': web.link.hash.split('=')[1] },
  });
  const headers = { authorization: `Bearer ${(await paired.json()).token}` };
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
