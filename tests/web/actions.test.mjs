// The routes that change things, with no browser: bad input is refused with its cause, and a repeat is one change.
import { assert, configure, events, eventually, json, pair, read, repository, serve, shAwait, test, troupe, write } from './harness.mjs';

await test(async () => {
  repository({ 'sub/a.txt': 'one\n' });
  const { link } = await serve();
  const headers = { 'content-type': 'application/json', ...await pair({ link }) };
  async function post(path, body) {
    const response = await fetch(new URL(`/api/${path}`, link), { method: 'POST', headers, body: JSON.stringify(body) });
    return { status: response.status, ...await response.json() };
  }

  write('sub/a.txt', 'uncommitted');
  const first = { key: 'first', text: 'work', folder: 'sub', name: 'walrus', mode: 'plan', worktree: true };
  const { session, notes, error } = await post('prompt', first);
  assert.ifError(error);
  assert.match(notes.join(), /uncommitted changes stay behind/);
  await troupe('wait', session);
  assert.equal((await post('prompt', first)).session, session);
  const made = await json('show', session);
  assert.deepEqual([made.mode, made.branch, made.cwd.endsWith('/sub')], ['plan', 'troupe/walrus', true]);

  const prompt = { key: 'bad', text: 'work' };
  for (const [path, body, status, cause] of [
    ['prompt', { text: 'work' }, 400, /needs a key/],
    ['prompt', { ...prompt, text: ' ' }, 400, /is empty/],
    ['prompt', { ...prompt, mode: 'wild' }, 400, /mode must be/],
    ['prompt', { ...prompt, budget: '5' }, 400, /US dollars/],
    ['prompt', { ...prompt, model: 'a/b', agent: 'claude' }, 400, /one of the two/],
    ['prompt', { ...prompt, attachments: [{ name: 'a', data: '!' }] }, 400, /base64/],
    ['prompt', { ...prompt, attachments: [7] }, 400, /base64/],
    ['prompt', { ...prompt, folder: 'nowhere' }, 409, /nowhere/],
    ['prompt', { ...prompt, session: 'nobody' }, 404, /nobody/],
    ['prompt', { ...first, text: 'other' }, 409, /another prompt/],
    ['sessions/walrus/answer', { request: 'r1' }, 400, /is empty/],
    ['sessions/walrus/answer', { request: 'r1', answer: 'allow' }, 404, /no request/],
    ['sessions/walrus/update', { effort: 'vast' }, 409, /effort must be/],
    [`sessions/${session}/stop`, {}, 400, /name its turns/],
    [`sessions/${session}/rename`, { name: ' ' }, 400, /name is empty/],
    [`sessions/${session}/rewind`, { turn: 9 }, 409, /9/],
    ['sessions/nobody/pause', {}, 404, /session/],
  ]) {
    const reply = await post(path, body);
    assert.equal(reply.status, status, `${path} ${JSON.stringify(body)}: ${reply.error}`);
    assert.match(reply.error, cause);
  }
  assert.equal((await json('ls')).length, 1);

  // A key_command that waits holds up only its own prompt.
  configure({ providers: { slow: { api: 'openai-chat', base_url: process.env.OPENAI_BASE_URL, key_command: `echo yes >${process.cwd()}/asked; ${shAwait('go')}; echo key` } } });
  const slow = post('prompt', { key: 'slow', text: 'work', model: 'slow/mock' });
  await eventually(() => read('asked'));
  assert.equal((await post(`sessions/${session}/rename`, { name: 'seal' })).status, 200);
  write('go');
  assert.equal((await events((await slow).session, 'prompt')).length, 1);
});
