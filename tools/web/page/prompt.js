// The prompt box. What is in it stays, also through a reload, until the host has accepted it; and it is
// stored with its key before it is sent, so that sending it again is the same prompt.
/** @import { SessionChoices, Command, Live, PromptDraft, Upload } from './types.js' */
import { get, newKey, on, post, state } from './api.js';
import { act, fork, isOpen, isSendKey, pause, pickers, remove, rename, rewind, setModel, stop } from './controls.js';
import { button, errorText, fill, h, icon, iconButton, report } from './dom.js';
import { loadDraft, loadFiles, saveDraft, saveFiles } from './drafts.js';

const FILES_SIZE_MAX = 32 << 20;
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

/** @param {File} file @returns {Promise<Upload>} */
const upload = (file) => new Promise((resolve, reject) => {
  const reader = new FileReader();
  reader.onload = () => resolve({ id: newKey(), name: file.name, size: file.size, data: String(reader.result).replace(/^data:(.*,)?/, '') });
  reader.onerror = () => reject(new Error(`Cannot read ${file.name}. Attach a file, not a folder.`));
  reader.readAsDataURL(file);
});

/** @param {Live} live @param {AbortSignal} signal */
function composer(live, signal) {
  const { id } = live.row;
  const name = `prompt:${id}`;
  /** @type {PromptDraft} */
  let draft = loadDraft(name) ?? { text: '' };
  /** @type {Upload[]} */
  let files = [];
  let [offered, matches] = /** @type {Command[][]} */ ([[], []]);
  let picked = 0;
  /** Attaching and sending take turns. */
  let work = loadFiles(name).then(showFiles);
  /** @param {() => unknown} step */
  const inTurn = (step) => (work = work.then(step).then(() => {}, (error) => (signal.aborted ? report(error) : void fill(failure, errorText(error)))));

  function save() {
    draft.text = box.value;
    if (!draft.text.startsWith(draft.sent?.text ?? '')) delete draft.sent;
    saveDraft(name, draft.text || draft.sent ? draft : null);
  }

  /** @param {Upload[]} list */
  function showFiles(list) {
    files = list;
    fill(chips, files.map((file) => h('li', { class: 'row' }, h('span', { class: 'clip' }, file.name),
      iconButton('close', `Remove ${file.name}`, () => setFiles(files.filter((other) => other !== file))))));
  }

  /** @param {Upload[]} list */
  const setFiles = (list) => (showFiles(list), saveFiles(name, list));

  /** @param {File[]} given */
  const attach = (given) => inTurn(async () => {
    if ([...files, ...given].reduce((sum, { size }) => sum + size, 0) > FILES_SIZE_MAX)
      throw new Error('Attachments can have 32 MiB in all. Name the file in the prompt instead.');
    await setFiles([...files, ...await Promise.all(given.map(upload))]);
  });

  /** Sends `draft.sent`, and takes it out of the box, in which the user may have gone on typing. */
  async function deliver() {
    const { sent } = draft;
    if (!sent || signal.aborted) return;
    const [, mark = '', text] = sent.text.match(/^(!|\/compact(?:\s+|$))?(.*)/s) ?? [];
    fill(failure);
    form.ariaBusy = 'true';
    try {
      const done = await post('/api/prompt', {
        key: sent.key, session: id, text, mentions: true, steer: sent.steer && !mark, shell: mark === '!', compact: mark.length > 1,
        attachments: files.filter((file) => sent.files.includes(file.id)),
      });
      const news = done.notes.join('\n');
      fill(notes, news !== sessionStorage.getItem('notes') && news);
      sessionStorage.setItem('notes', news);
    } catch (error) {
      if (isOpen(error)) throw new Error(`${errorText(error)}\nThe prompt is kept, and goes once the connection is back.`, { cause: error });
      sent.time = 0;
      if (!signal.aborted) save();
      throw error;
    } finally {
      form.ariaBusy = null;
    }
    if (signal.aborted) { // another box may have the draft by now
      draft = loadDraft(name) ?? { text: '' };
      if (draft.sent?.key !== sent.key) return;
      [box.value, files] = [draft.text, await loadFiles(name)];
    }
    if (box.value.startsWith(sent.text)) box.setRangeText('', 0, sent.text.length);
    delete draft.sent;
    save();
    await setFiles(files.filter((file) => !sent.files.includes(file.id)));
  }

  const resend = () => inTurn(() => Date.now() - (draft.sent?.time ?? 0) < RESEND_MS && deliver());

  /** @param {boolean} steer */
  const send = (steer) => inTurn(async () => {
    if (draft.sent?.time) await deliver(); // the host may have that much already
    const text = box.value;
    const [, word, rest] = text.match(/^\/(\S+)(.*)/s) ?? [];
    const run = COMMANDS.find((command) => command.name === word)?.run;
    fill(failure);
    suggest([]);
    if (run) {
      if (await run(live, rest.trim()) !== false && box.value === text) box.value = '';
      return save();
    }
    if (!text.trim() && !files.length) return;
    const ids = files.map((file) => file.id);
    const isSame = draft.sent?.text === text && `${draft.sent.files}` === `${ids}`;
    draft.sent = { key: (isSame && draft.sent?.key) || newKey(), text, files: ids, steer, time: Date.now() };
    save();
    await deliver();
  });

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

  /** @param {ClipboardEvent & DragEvent} event */
  function onfiles(event) {
    const given = [...(event.clipboardData ?? event.dataTransfer)?.files ?? []];
    if (given.length) event.preventDefault(), attach(given);
  }

  /** @returns {Promise<SessionChoices>} */
  async function choices() {
    const known = await get(`/api/sessions/${id}/choices`, signal);
    offered = known.commands;
    if (matches.length || box === document.activeElement) oninput();
    return known;
  }

  const box = h('textarea', { rows: 1, 'aria-label': 'Prompt', 'aria-controls': 'commands', oninput, onkeydown, onpaste: onfiles, onblur: () => suggest([]) });
  const list = h('ul', { id: 'commands', class: 'popup', role: 'listbox', 'aria-label': 'Commands', tabindex: -1 });
  const chips = h('ul', { class: 'chips', 'aria-label': 'Attachments' });
  const failure = h('p', { class: 'notice bad', role: 'alert' });
  const notes = h('p', { class: 'notice warn', role: 'status' });
  const chooser = h('input', { type: 'file', multiple: true, hidden: true });
  chooser.onchange = () => (attach([...chooser.files ?? []]), (chooser.value = ''));
  const queuer = button('Queue', () => send(false), { title: 'Send it after this turn (Alt+Enter)' });
  const sender = button('', () => send(!queuer.hidden), { class: 'primary' });
  const form = h('div', { class: 'box', ondrop: onfiles, ondragover: (event) => event.preventDefault() }, list, chips, box,
    h('div', { class: 'row' }, iconButton('attach', 'Attach files', () => chooser.click()), chooser, pickers(live, choices(), signal), queuer, sender));
  box.value = draft.text;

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
  addEventListener('storage', ({ key }) => key === `draft:${name}` && inTurn(async () => {
    draft = loadDraft(name) ?? { text: '' };
    box.value = draft.text;
    showFiles(await loadFiles(name));
  }), { signal });
  resend();
  return [notes, failure, form];
}

/** It is made once the session's id is known, since an address may have its name. @param {AbortSignal} signal */
export function promptBox(signal) {
  const self = h('section', { class: 'prompt-box changes', 'aria-label': 'Write to the session' });
  on('live', (live) => self.firstChild || state.readOnly || fill(self, composer(live, signal)), signal);
  return self;
}
