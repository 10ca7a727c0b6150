// A session's screen: its header, its transcript and requests, what else is at work, and the prompt box.
/** @import { Child, Live, Row, Screen } from './types.js' */
import { follow, get, on, state } from './api.js';
import { showOutput } from './blocks.js';
import { act, controls } from './controls.js';
import { bar, dialog, errorText, fill, h } from './dom.js';
import { loadDraft } from './drafts.js';
import { baseName, cost, titleOf, visible } from './format.js';
import { promptBox } from './prompt.js';
import { requestCards } from './requests.js';
import { transcript } from './transcript.js';

/** Leaves what has not changed in place, with its focus. @param {Element} element @param {Child[]} children */
function refill(element, ...children) {
  const next = fill(/** @type {Element} */ (element.cloneNode()), children);
  if (!next.isEqualNode(element)) element.replaceChildren(...next.childNodes);
}

/** @param {string} href @param {Child[]} children */
const link = (href, ...children) => h('a', { class: 'button', href }, children);

/** Shows a task's output as it grows. @param {string} id @param {string} task @param {string} command @param {boolean} runs */
function showTask(id, task, command, runs) {
  const box = h('pre', { class: 'code output', tabindex: 0 });
  const open = new AbortController();
  async function poll() {
    const path = `/api/sessions/${id}/output?${new URLSearchParams({ task })}`;
    showOutput(box, await get(path, open.signal).then(({ output }) => output || 'No output yet.', errorText));
    if (runs && !open.signal.aborted) setTimeout(poll, 1000);
  }
  poll();
  dialog({
    title: 'Task',
    body: [h('pre', null, visible(command)), box],
    confirm: runs && !state.readOnly ? 'Kill' : undefined,
    danger: true,
    action: () => act(id, 'kill', { task }),
  }).then(() => open.abort());
  box.focus();
}

/** @type {Screen} */
export default function session(root, [id, request], signal) {
  const [heading, links] = [h('div', { class: 'grow' }), h('div', { class: 'row links' })];
  const [status, queued] = [h('p', { class: 'row muted doing', role: 'status' }), h('div')];
  const work = h('div', { class: 'row at-work' });
  const lowLinks = h('div', { class: 'row links' }); // for when a phone's header is full
  const requests = requestCards(signal, request && decodeURIComponent(request));
  const { pane, latest, toEnd } = transcript(id, [status, requests, queued], signal);
  const box = promptBox(signal);
  root.classList.add('session');
  fill(root, bar('#/', heading, links, controls(signal)), pane, h('div', { class: 'column dock' }, latest, h('div', { class: 'row strip' }, lowLinks, work), box));

  /** @param {Row} row */
  function showRow(row) {
    const facts = [baseName(row.folder), row.branch, cost(row.cost)].filter(Boolean).join(' · ');
    refill(heading, h('h1', { class: 'clip' }, titleOf(row)),
      h('p', { class: 'small muted clip', title: row.cwd }, h('span', { class: `dot ${row.group}` }), ` ${row.state} · ${facts}`));
    refill(links, row.parent && link(`#/session/${row.parent}`, 'Parent'), row.race && link(`#/try/${row.race}`, 'Compare'),
      !row.parent && link(`#/session/${row.id}/review`, 'Review', row.changes?.files && h('span', { class: 'badge' }, `${row.changes.files}`)));
    refill(lowLinks, [...links.children].map((each) => each.cloneNode(true)));
    root.classList.toggle('busy', row.status !== 'idle');
    const doing = { running: 'Working…', queued: 'Waiting to start…', paused: 'Paused', waiting: '', idle: '' }[row.status];
    refill(status, doing && [h('span', { class: `dot ${row.status}` }), row.note ?? doing]);
  }

  /** @type {Live | undefined} */
  let live;
  function showWork() {
    if (!live) return;
    const { subagents, tasks } = live;
    /** @param {string} kind @param {string} text */
    const label = (kind, text) => [h('span', { class: 'dot running' }), kind, h('span', { class: 'clip muted' }, text)];
    refill(work,
      subagents.map((agent) => link(`#/session/${agent}`, label('Subagent', state.rows.get(agent)?.title ?? agent))),
      tasks.map(({ task, command }) => h('button', { 'data-task': task, value: command }, label('Task', command))));
  }

  on('live', (next) => {
    // An address may have a name, which can change under an open page.
    if (next.row.id !== id) return location.replace(`#/session/${next.row.id}${request ? `/request/${request}` : ''}`);
    live = next;
    showRow(live.row);
    showWork();
    refill(queued, live.queue.map(({ text, steer }) =>
      h('div', { class: 'block is-prompt queued' }, h('small', null, steer ? 'Steer, not yet seen' : 'Queued'), h('p', null, text))));
    latest.classList.toggle('warn', live.requests.length > 0);
    latest.lastChild?.replaceWith(live.requests.length ? 'Needs you' : 'Latest');
  }, signal);
  root.addEventListener('click', ({ target }) => {
    const pressed = /** @type {Element} */ (target).closest('button');
    const task = pressed?.dataset.task;
    if (task && live) showTask(id, task, pressed.value, live.tasks.some((each) => each.task === task));
  });
  // Whoever sends a prompt wants to see it.
  box.addEventListener('keydown', ({ key, shiftKey }) => key === 'Enter' && !shiftKey && toEnd());
  box.addEventListener('click', ({ target }) => /** @type {Element} */ (target).closest('.primary') && toEnd());
  on('rows', showWork, signal);
  on('gone', ({ error }) => {
    root.classList.add('gone');
    const unsent = loadDraft(`prompt:${id}`)?.text;
    fill(pane, h('div', { class: 'empty' }, h('p', { role: 'alert' }, error), h('a', { href: '#/' }, 'Back to the inbox')),
      unsent && h('div', { class: 'column stack' }, h('small', null, 'Your unsent prompt'), h('pre', { class: 'code' }, unsent)));
  }, signal);

  const known = state.rows.get(id);
  if (known) showRow(known);
  follow(id, signal);
}
