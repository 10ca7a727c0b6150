// A session's stream and its routes as a page reads them, with no browser.
import path from 'node:path';
import {
  assert, configure, crash, events, eventually, pair, PIXEL, prompt, script, SCRIPTED_AGENT, serve, shAwait, test, troupe, write,
} from './harness.mjs';

let get;

const textOf = (node) => (typeof node === 'string' ? node : node.slice(2).map(textOf).join(''));

/** Keeps a session as the page does. `connect` goes on from the last id, and `stall` holds the reading up. */
async function watch(session) {
  const view = { blocks: new Map(), starts: 0, size: 0, id: 0 };
  const handlers = {
    blocks({ blocks, fresh }) {
      if (fresh) Object.assign(view, { blocks: new Map(), starts: view.starts + 1 });
      for (const block of blocks) {
        if (block.from) block.markup = view.blocks.get(block.key).markup.slice(0, block.from).concat(block.markup);
        view.blocks.set(block.key, block);
      }
    },
    live: (live) => (view.live = live),
    gone: ({ error }) => (view.gone = error),
  };
  async function read(body) {
    let rest = '';
    for await (const text of body.pipeThrough(new TextDecoderStream())) {
      await view.stall;
      const frames = (rest + text).split('\n\n');
      rest = frames.pop();
      view.size += text.length;
      for (const frame of frames) {
        const field = (name) => frame.match(new RegExp(`^${name}: ?(.*)`, 'm'))?.[1];
        handlers[field('event')]?.(JSON.parse(field('data')));
        view.id = field('id') ?? view.id;
      }
    }
  }
  view.connect = async () => {
    const { body } = await get(`/api/events?session=${session}&after=${view.id}`);
    read(body).catch((error) => assert.equal(error.message, 'terminated'));
  };
  view.list = () => [...view.blocks.values()].sort((one, other) => one.seq - other.seq);
  view.lines = () => view.list().map((block) => block.text ?? block.markup?.map(textOf).join('|') ?? `${block.name} ${block.status}`);
  view.shows = async (...lines) => {
    await eventually(() => view.lines().join() === lines.join()).catch(() => {});
    assert.deepEqual(view.lines(), lines);
  };
  await view.connect();
  return view;
}

async function ridesThroughCrashesAndRewinds(web) {
  script(['First', [{ chunks: ['Cut', { wait: 'more' }, ' short', { wait: 'never' }] }, { chunks: ['Again', { wait: 'never' }] }]]);
  const id = await prompt('--name', 'rider', 'one');
  await prompt('--session', id, 'two');
  const view = await watch('rider');
  await view.shows('one', 'First', 'two', 'Cut');

  await web.crash();
  write('more');
  await view.connect();
  await view.shows('one', 'First', 'two', 'Cut short');
  await eventually(async () => (await events(id, 'text')).some(({ text }) => text.endsWith('short')));
  await crash();
  const before = ['one', 'First', 'two', 'Cut short', 'Server restarted; continuing', 'Again'];
  await view.shows(...before);
  await troupe('stop', id);
  await view.shows(...before, 'Interrupted');
  await (await watch(id)).shows(...before, 'Interrupted');
  assert.equal(view.starts, 1);

  await troupe('rewind', id, '--chat');
  await view.shows('one', 'First', 'A turn here has been rewound');
  await web.kill();
  await troupe('rewind', id, '--undo');
  await web.start();
  await view.connect();
  await view.shows(...before, 'Interrupted');

  await troupe('rm', id);
  assert.match(await eventually(() => view.gone), /deleted/);
  const unknown = await watch('nobody');
  assert.match(await eventually(() => unknown.gone), /nobody/);
}

async function servesWhatTheStreamLeavesOut() {
  write('chart.png', PIXEL);
  script([
    { calls: [{ name: 'read', input: { path: 'chart.png' } }] },
    { bash: 'seq 5000' },
    { calls: [{ name: 'bash', input: { command: `seq 100000; printf '\\033[1mready\\n'; ${shAwait('never')}`, background: true } }] },
  ]);
  const id = await prompt('--mode', 'auto', 'look');
  const view = await watch(id);
  await view.shows('look', 'read ok', 'bash ok', 'bash ok', 'done');
  const [, read, long, { task }] = view.list();

  const image = await get(read.attachments[0].image);
  assert.deepEqual([image.headers.get('content-type'), Buffer.from(await image.arrayBuffer())], ['image/png', PIXEL]);
  assert.doesNotMatch(long.output, /^2500$/m);
  assert.match((await (await get(long.more)).json()).output, /^2500$/m);

  const base = `/api/sessions/${id}`;
  const printed = await eventually(async () => {
    const { output } = await (await get(`${base}/output?task=${task}`)).json();
    return output.endsWith('100000\nready\n') && output;
  });
  assert.ok(printed.length < 300_000 && printed.includes('left out'));
  assert.match((await watch(id).then((late) => eventually(() => late.live))).tasks[0].command, /^seq 100000/);

  const mistakes = {
    'blocks': 400, 'blocks?before=x': 400, 'call?seq=1': 400, 'call?seq=1&through=2': 404, 'image?seq=1': 404,
    [`image?${read.attachments[0].image.split('?')[1]}1`]: 404, 'output': 400, 'output?task=../x': 400, 'output?task=t99': 404,
  };
  for (const [route, status] of Object.entries(mistakes)) assert.equal((await get(`${base}/${route}`)).status, status, route);
}

async function showsAHostedAgent() {
  configure({ agents: { mine: SCRIPTED_AGENT } });
  const steps = JSON.stringify([{ say: 'Before' }, { ask: 'make' }, { answers: 1 }, { say: 'After' }, { wait: path.resolve('never') }]);
  const id = await prompt('--agent', 'mine', '--mode', 'ask', steps);
  const view = await watch(id);
  const request = await eventually(() => view.live?.requests[0]);
  assert.deepEqual(request.choices.map(({ answer }) => answer), ['allow', 'always', 'deny']);
  assert.equal(view.list().at(-1).status, 'asking');
  await troupe('answer', id, 'allow');
  await eventually(() => view.lines().includes('After') && !view.live.requests.length);
  await troupe('stop', id);
  await eventually(() => view.lines().includes('Interrupted'));
  assert.deepEqual(view.list().map(({ kind }) => kind), ['prompt', 'reply', 'call', 'reply', 'note']);
  await (await watch(id)).shows(...view.lines());
}

async function streamsALongReplyInLinearSize() {
  const paragraph = `${'word '.repeat(200)}\n\n`;
  script([{ wait: 'watched', chunks: [paragraph], repeat: 300, delay: 2 }]);
  const id = await prompt('write');
  const view = await watch(id);
  await eventually(() => view.live);
  write('watched');
  await eventually(() => view.list()[1]?.markup.length === 300 && view.live.row.status === 'idle');
  assert.ok(view.size < 2 * 300 * paragraph.length, `${view.size} bytes`);
}

async function waitsForASlowBrowser() {
  script([{ wait: 'stalled', chunks: [`${'word '.repeat(4000)}\n\n`], repeat: 300 }, 'Last']);
  const id = await prompt('flood');
  const view = await watch(id);
  await eventually(() => view.live);
  let goOn;
  view.stall = new Promise((resolve) => (goOn = resolve));
  write('stalled');
  await troupe('run', '--session', id, 'more');
  assert.equal((await get('/api/sessions')).status, 200);
  goOn();
  await eventually(() => view.list().length === 4 && view.live.row.status === 'idle');
  assert.deepEqual([view.list()[1].markup.length, view.lines().slice(2), view.starts], [300, ['more', 'Last'], 1]);
}

await test(async () => {
  const web = await serve();
  const headers = await pair(web);
  get = (route) => fetch(new URL(route, web.link), { headers });
  await ridesThroughCrashesAndRewinds(web);
  await servesWhatTheStreamLeavesOut();
  await streamsALongReplyInLinearSize();
  await waitsForASlowBrowser();
  await showsAHostedAgent();
});
