// What steers a session as a whole: stop, pause, mode, model, rewind, fork, rename and delete.
/** @import { SessionChoices, Done, Live, Turn } from './types.js' */
import { get, mayBeDone, newKey, on, post, state } from './api.js';
import { button, dialog, errorText, field, fill, h, icon, menu, report, toast } from './dom.js';
import { dropFiles, saveDraft } from './drafts.js';
import { titleOf } from './format.js';

const UNDO_REWIND = 'Take back the last rewind';

/** On a phone, Enter starts a line. @param {KeyboardEvent} event */
export const isSendKey = ({ key, shiftKey, ctrlKey, metaKey, isComposing }) =>
  key === 'Enter' && !shiftKey && !isComposing && (ctrlKey || metaKey || !matchMedia('(pointer: coarse)').matches);

/** @param {string} id @param {string} what @param {object} [body] @returns {Promise<Done & Record<string, any>>} */
export async function act(id, what, body) {
  const done = await post(`/api/sessions/${id}/${what}`, body);
  for (const note of done.notes) toast(note);
  return done;
}

/** Gives an `act` for which trying the same again, after silence, is one change. */
function once() {
  let [key, last] = ['', ''];
  return /** @type {typeof act} */ (async (id, what, body) => {
    if (last !== JSON.stringify(body)) [key, last] = [newKey(), JSON.stringify(body)];
    return act(id, what, { ...body, key }).catch((error) => {
      if (!mayBeDone(error)) last = '';
      throw error;
    });
  });
}

/** @param {[value: string | number, text: string][]} pairs */
const options = (pairs) => pairs.map(([value, text]) => h('option', { value }, text));

/** @param {string} text */
function checkbox(text, hidden = false) {
  const input = h('input', { type: 'checkbox' });
  return { input, label: h('label', { class: 'row', hidden }, input, text) };
}

/** A checkbox that is hidden until a refusal names --force. `offer` puts the options that a refusal names in the page's words. @param {string} text */
function forceBox(text) {
  const { input, label } = checkbox(text, true);
  /** @param {unknown} error */
  function offer(error) {
    const said = errorText(error);
    label.hidden &&= !said.includes('--force');
    return new Error(said.replace(/`[^`]*--force`|--force/, 'the checkbox').replace('--undo', `“${UNDO_REWIND}”`));
  }
  return { input, label, offer };
}

/** The latest turns, the last one first. @param {string} id @returns {Promise<[number, string][]>} */
async function turnsOf(id) {
  const { turns } = /** @type {{ turns: Turn[] }} */ (await get(`/api/sessions/${id}/turns`));
  return turns.filter(({ rewound }) => !rewound).reverse().map(({ turn, prompt }) => [turn, `${turn}. ${prompt}`]);
}

/** It names its turns, so that a repeat stops no later one. @param {Live} live */
export const stop = ({ row }) => act(row.id, 'stop', { first: 1, last: row.last_turn?.turn ?? 1 });

/** @param {Live} live */
export const pause = ({ row }) => act(row.id, row.status === 'paused' ? 'unpause' : 'pause');

/** @param {Live} live */
export async function rewind({ row: { id } }) {
  const turn = h('select', null, options([...await turnsOf(id), [0, UNDO_REWIND]]));
  const what = h('select', null, options([['both', 'Files and conversation'], ['files', 'Files only'], ['chat', 'Conversation only']]));
  const force = forceBox('Drop later edits that overlap');
  const preview = h('pre', { class: 'code preview', 'aria-live': 'polite' });
  const terms = () => ({ force: force.input.checked, ...(+turn.value ? { turn: +turn.value, [what.value]: true } : { undo: true }) });
  let latest = 0;
  async function look() {
    const mine = ++latest;
    what.disabled = !+turn.value;
    fill(preview, 'Looking…');
    const text = await post(`/api/sessions/${id}/rewind`, { ...terms(), dry_run: true })
      .then(({ output, notes }) => [output, ...notes].join('\n'), (error) => force.offer(error).message);
    if (mine === latest) fill(preview, text);
  }
  look();
  const send = once();
  await dialog({
    title: 'Rewind',
    body: h('div', { class: 'stack', onchange: look }, field('To before turn', turn), field('What goes back', what), preview, force.label),
    confirm: 'Rewind',
    action: () => send(id, 'rewind', terms()).catch((error) => Promise.reject(force.offer(error))),
  });
}

/** @param {Live} live */
export async function fork({ row: { id } }) {
  const turn = h('select', null, options([[0, 'All that has ended'], ...await turnsOf(id)]));
  const name = h('input', { placeholder: 'Optional', autocapitalize: 'off' });
  const worktree = checkbox('Give it a worktree, with the files as they were then');
  const send = once();
  await dialog({
    title: 'Fork',
    body: [field('Up to and including', turn), field('Name', name), worktree.label],
    confirm: 'Fork',
    async action() {
      const { session } = await send(id, 'fork', { turn: +turn.value, name: name.value.trim(), worktree: worktree.input.checked });
      location.hash = `#/session/${session}`;
    },
  });
}

/** Asks for one line. @param {string} title @param {string} label @param {string | null} value @param {(text: string) => unknown} action */
function askFor(title, label, value, action) {
  const input = h('input', { value, required: true, autocapitalize: 'off' });
  input.select();
  return dialog({ title, body: field(label, input), confirm: title, action: () => action(input.value.trim()) });
}

/** @param {Live} live */
export const rename = ({ row }, given = '') => (given ? act(row.id, 'rename', { name: given })
  : askFor('Rename', 'Name', row.name, (name) => act(row.id, 'rename', { name })));

/** @param {Live} live */
export function remove({ row }) {
  const force = forceBox('Stop its work, and drop what is not merged');
  return dialog({
    title: 'Delete',
    body: [h('p', null, h('b', null, titleOf(row)), ' will be deleted, with its restore points. This cannot be undone.'), force.label],
    confirm: 'Delete',
    danger: true,
    async action() {
      await act(row.id, 'delete', { force: force.input.checked }).catch((error) => {
        if (error.status === 404) return; // an earlier try did it
        throw force.offer(error);
      });
      for (const kind of ['prompt', 'answers', 'review']) saveDraft(`${kind}:${row.id}`, null);
      dropFiles(`prompt:${row.id}`);
      location.hash = '#/';
    },
  });
}

/** @param {Live} live */
export const setModel = ({ row }, given = '') => (given ? act(row.id, 'update', { model: given })
  : askFor('Change model', 'Provider/name', row.model, (model) => act(row.id, 'update', { model })));

/** The mode and the model. @param {Live} live @param {Promise<SessionChoices>} coming @param {AbortSignal} signal */
export function pickers(live, coming, signal) {
  /** @type {SessionChoices} */
  let choices = { modes: {}, models: [], commands: [] };
  /** @param {string} label @param {(value: string) => Promise<unknown>} change */
  function picker(label, change) {
    const self = h('select', { class: 'quiet clip', 'aria-label': label });
    self.onchange = () => change(self.value).catch(report).then((done) => done || draw());
    return self;
  }
  const mode = picker('Mode', (value) => act(live.row.id, 'update', { mode: value }));
  const model = picker('Model', (value) => setModel(live, value));
  /** @param {string[]} names @param {string | null} chosen */
  const listOf = (names, chosen) => [...new Set(chosen ? [...names, chosen] : names)].map((name) =>
    h('option', { selected: name === chosen, title: choices.modes[name] }, name));
  function draw() {
    fill(mode, listOf(Object.keys(choices.modes), live.row.mode)).title = choices.modes[live.row.mode] ?? '';
    fill(model, listOf(choices.models, live.row.model), options([['', 'Another model…']])).hidden = !!live.row.agent;
  }
  on('live', (next) => {
    const before = live.row;
    live = next;
    if (before.mode !== live.row.mode || before.model !== live.row.model) draw();
  }, signal);
  draw();
  coming.then((known) => ((choices = known), draw()), report);
  return h('div', { class: 'pickers grow' }, mode, model);
}

/** The buttons of a session's header. Like the other parts, it follows `live` itself. @param {AbortSignal} signal */
export function controls(signal) {
  /** @type {Live} */
  let live;
  const pauser = button('', () => pause(live), { class: 'quiet' });
  const stopper = button([icon('stop'), 'Stop'], () => stop(live));
  const self = h('div', { class: 'controls row changes', hidden: true }, pauser, stopper, menu('More actions', () => [
    !pauser.hidden && !pauser.offsetWidth && { label: 'Pause', action: () => pause(live) },
    { label: 'Rewind', action: () => rewind(live) },
    { label: 'Fork', action: () => fork(live) },
    { label: 'Rename', action: () => rename(live) },
    { label: 'Delete', action: () => remove(live), danger: true },
  ]));
  on('live', (next) => {
    live = next;
    const { status } = live.row;
    const word = status === 'paused' ? 'Resume' : 'Pause';
    if (pauser.textContent !== word) fill(pauser, icon(status === 'paused' ? 'play' : 'pause'), word).value = word;
    self.hidden = state.readOnly;
    pauser.hidden = stopper.hidden = status === 'idle';
  }, signal);
  return self;
}
