// The prompt box. What is in it stays, also through a reload, until the host has accepted it; and it is
// stored with its key before it is sent, so that sending it again is the same prompt.
/** @import { SessionChoices, Command, Live, PromptDraft } from './types.js' */
import { get, mayBeDone, newKey, on, post, state } from './api.js';
import { attacher } from './attach.js';
import { act, fork, isSendKey, pause, pickers, remove, rename, rewind, setModel, stop } from './controls.js';
import { button, errorText, fill, h, icon, report } from './dom.js';
import { loadDraft, onDraft, saveDraft } from './drafts.js';

const RESEND_MS = 600000; // after that, what was not accepted waits for the user

/** The page's own. The rest go to the session. @type {Command[]} */
const COMMANDS = [
  { name: 'compact', hint: '[focus]', description: 'Replace the conversation with a summary' },
  { name: 'mode', hint: 'MODE', description: 'Change to plan, ask, edit or auto', run: ({ row }, mode) => act(row.id, 'update', { mode }) },
  { name: 'model', hint: '[model]', description: 'Change the model', run: setModel },
  { name: 'effort', hint: 'LEVEL', description: 'Choose how hard the model thinks', run: ({ row }, effort) => act(row.id, 'update', { effort }) },
  { name: 'diff', description: 'Review the changes', run: ({ row }) => (location.hash = `#/session/${row.id}/review`) },
  { name: 'rewind', description: 'Go back to before a turn', run: rewind },
  { name: 'fork', description: 'Copy the conversation', run: fork },
  { name: 'rename', hint: '[name]', description: 'Name this session', run: rename },
  { name: 'stop', description: 'Stop the work', run: stop },
  { name: 'pause', description: 'Hold the work, or let it go on', run: pause },
  { name: 'delete', description: 'Delete this session', run: remove },
  { name: 'new', description: 'Start another session', run: () => (location.hash = '#/new') },
];

let lastNotes = '';

/** @param {Live} live @param {AbortSignal} signal */
function composer(live, signal) {
  const { id } = live.row;
  const name = `prompt:${id}`;
  /** @type {PromptDraft} */
  let draft;
  const files = attacher(name, signal);
  let [offered, matches] = /** @type {Command[][]} */ ([[], []]);
  let picked = 0;
  let work = Promise.resolve();
  /** One prompt is sent at a time. @param {() => unknown} step */
  const inTurn = (step) => (work = work.then(step).then(() => {}, (error) => (signal.aborted ? report(error) : void fill(failure, errorText(error)))));

  /** Another tab, or a later box, may have changed the draft. */
  function load() {
    draft = loadDraft(name) ?? { text: '' };
    if (box.value !== draft.text) box.value = draft.text;
  }

  function save() {
    draft.text = box.value;
    if (!draft.text && draft.sent?.text) delete draft.sent;
    saveDraft(name, draft.text || draft.sent ? draft : null);
  }

  /** The prompt that the host may already have, if the box still starts with it. */
  const pending = () => (draft.sent?.time && box.value.startsWith(draft.sent.text) ? draft.sent : null);

  /** Sends the pending prompt, and takes it out of the box, in which the user may have gone on typing. */
  async function deliver() {
    const [attached, sent] = [await files.all(), pending()];
    if (!sent) return;
    const [, mark = '', text] = sent.text.match(/^(!|\/compact(?:\s+|$))?(.*)/s) ?? [];
    fill(failure);
    form.ariaBusy = 'true';
    try {
      const done = await post('/api/prompt', {
        key: sent.key, session: id, text, mentions: true, steer: sent.steer && !mark, shell: mark === '!', compact: mark.length > 1,
        attachments: attached.filter((file) => sent.files.includes(file.id)),
      }).finally(load);
      const news = done.notes.join('\n');
      fill(notes, news !== lastNotes && news);
      lastNotes = news;
    } catch (error) {
      if (mayBeDone(error)) throw new Error(`${errorText(error)}\nThe prompt is kept in its box, and is not doubled if sent again.`, { cause: error });
      if (draft.sent?.key === sent.key) (draft.sent.time = 0), save();
      throw error;
    } finally {
      form.ariaBusy = null;
    }
    if (draft.sent?.key === sent.key) {
      if (pending()) box.setRangeText('', 0, sent.text.length);
      delete draft.sent;
      save();
    }
    await files.drop(sent.files);
  }

  const resend = () => inTurn(() => {
    const sent = !signal.aborted && pending();
    if (sent && Date.now() - sent.time < RESEND_MS) return deliver();
    if (sent) fill(failure, 'The host may not have got this prompt. Send it again: it is not doubled.');
  });

  /** Sends what is in the box now, and nothing that is added while it waits for its turn. @param {boolean} steer */
  function send(steer) {
    const [earlier, attached] = [pending(), files.all()];
    const text = box.value.slice(earlier?.text.length);
    suggest([]);
    return inTurn(async () => {
      await deliver();
      const left = (await files.all()).map((file) => file.id);
      const ids = (await attached).map((file) => file.id).filter((file) => left.includes(file) && !earlier?.files.includes(file));
      if (signal.aborted) load();
      if (!box.value.startsWith(text) || (!text.trim() && !ids.length)) return;
      const [, word, rest] = text.match(/^\/(\S+)(.*)/s) ?? [];
      const run = COMMANDS.find((command) => command.name === word)?.run;
      fill(failure);
      if (run) {
        const isDone = await run(live, rest.trim()) !== false;
        load();
        if (isDone && box.value === text) box.value = '';
        return save();
      }
      const isSame = draft.sent?.text === text && `${draft.sent.files}` === `${ids}`;
      draft.sent = { key: (isSame && draft.sent?.key) || newKey(), text, files: ids, steer, time: Date.now() };
      save();
      await deliver();
    });
  }

  /** @param {Command[]} commands */
  function suggest(commands, at = 0) {
    [matches, picked] = [commands, at];
    fill(list, commands.map((command, index) => h('li', {
      id: `command-${index}`, role: 'option', 'aria-selected': String(index === at), class: 'row',
      onmousedown: (event) => event.preventDefault(), onclick: () => complete(command),
    }, h('code', null, `/${command.name} `, h('span', { class: 'muted' }, command.hint)), h('small', { class: 'clip' }, command.description))));
    list.children[at]?.scrollIntoView({ block: 'nearest' });
    box.setAttribute('aria-activedescendant', list.children[at]?.id ?? '');
  }

  /** @param {Command} command */
  function complete(command) {
    box.value = `/${command.name} `;
    oninput();
  }

  function oninput() {
    save();
    const typed = box.value.match(/^\/(\S*)$/)?.[1];
    suggest(typed === undefined ? [] : [...COMMANDS, ...offered].filter((command) => command.name.startsWith(typed))
      .sort((one, other) => +(other.name === typed) - +(one.name === typed)));
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const { key, shiftKey, altKey } = event;
    const match = matches[picked];
    if (event.isComposing || shiftKey) return;
    if (match && /^Arrow(Up|Down)/.test(key)) suggest(matches, (picked + (key === 'ArrowUp' ? matches.length - 1 : 1)) % matches.length);
    else if (match && key === 'Escape') suggest([]);
    else if (match && (key === 'Tab' || (key === 'Enter' && box.value !== `/${match.name}`))) complete(match);
    else if (isSendKey(event)) send(!altKey && !queuer.hidden);
    else return;
    event.preventDefault();
  }

  /** @returns {Promise<SessionChoices>} */
  async function choices() {
    const known = await get(`/api/sessions/${id}/choices`, signal).catch((error) => {
      if (!mayBeDone(error)) throw error;
      return new Promise((resolve) => on('live', resolve, signal)).then(choices);
    });
    offered = known.commands;
    if (matches.length || box === document.activeElement) oninput();
    return known;
  }

  const box = h('textarea', { rows: 1, 'aria-label': 'Prompt', 'aria-controls': 'commands', oninput, onkeydown, onblur: () => suggest([]) });
  const list = h('ul', { id: 'commands', class: 'popup', role: 'listbox', 'aria-label': 'Commands', tabindex: -1 });
  const failure = h('p', { class: 'notice bad', role: 'alert' });
  const notes = h('p', { class: 'notice warn', role: 'status' });
  const queuer = button('Queue', () => send(false), { title: 'Send it after this turn (Alt+Enter)' });
  const sender = button('', () => send(!queuer.hidden), { class: 'primary' });
  const form = h('div', { class: 'box', ...files.listeners }, list, files.chips, box,
    h('div', { class: 'row' }, files.control, pickers(live, choices(), signal), queuer, sender));
  load();

  /** @param {Live} next */
  function update(next) {
    live = next;
    const isBusy = live.row.status !== 'idle';
    queuer.hidden = !isBusy || !!live.row.agent;
    const word = !isBusy ? 'Send' : queuer.hidden ? 'Queue' : 'Steer';
    if (sender.textContent !== word) fill(sender, icon('send'), word);
    box.placeholder = word === 'Steer' ? 'Steer this turn, or queue the next' : 'Write a prompt, or / for commands';
  }
  update(live);
  on('live', update, signal);
  on('hello', resend, signal);
  on('host', ({ up }) => up && resend(), signal);
  onDraft(name, load, signal);
  resend();
  return [notes, failure, form];
}

/** It is made once the session's id is known, since an address may have its name. @param {AbortSignal} signal */
export function promptBox(signal) {
  const self = h('section', { class: 'prompt-box changes', 'aria-label': 'Write to the session' });
  on('live', (live) => self.firstChild || state.readOnly || fill(self, composer(live, signal)), signal);
  return self;
}
