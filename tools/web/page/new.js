// The form for a new session. It is a draft until the host has accepted its prompt.
/** @import { Choices, Screen } from './types.js' */
import { get, newKey, on, post, state } from './api.js';
import { attacher } from './attach.js';
import { bar, errorText, field, fill, h, loadInto, report, toast } from './dom.js';
import { loadDraft, onDraft, saveDraft } from './drafts.js';

/** @param {string} value @param {string} [label] */
const option = (value, label = value) => h('option', { value }, label);

/** @param {HTMLElement} root @param {Choices} choices @param {AbortSignal} signal */
function show(root, choices, signal) {
  const code = { autocapitalize: 'off', autocomplete: 'off', spellcheck: 'false' };
  const boxes = {
    text: h('textarea', { rows: 6, required: true, placeholder: 'What should it do?' }),
    folder: h('input', { ...code, list: 'folders', value: choices.folder }),
    agent: h('select', null, option('', 'troupe'), choices.agents.map((name) => option(name))),
    model: h('input', { ...code, list: 'models', placeholder: choices.model }),
    mode: h('select', null, option(''), Object.keys(choices.modes).map((name) => option(name))),
    budget: h('input', { type: 'number', min: 0.001, step: 'any', placeholder: 'No limit' }),
    check: h('input', { ...code, placeholder: 'None' }),
    name: h('input', { ...code, placeholder: 'None' }),
  };
  const { text, folder, agent, model, mode, budget } = boxes;
  const worktree = h('input', { type: 'checkbox' });
  const [folders, folderHint, modeHint] = [h('datalist', { id: 'folders' }), h('span'), h('span')];
  const failure = h('p', { class: 'notice bad', role: 'alert' });
  const start = h('button', { class: 'primary' }, 'Start');
  const files = attacher('new', signal);
  const values = () => ({ ...Object.fromEntries(Object.entries(boxes).map(([name, box]) => [name, box.value])), worktree: worktree.checked });

  function load() {
    const draft = loadDraft('new') ?? {};
    for (const [name, box] of Object.entries(boxes)) box.value = draft[name] ?? box.value;
    worktree.checked = draft.worktree;
    explain();
  }

  function explain() {
    const usual = agent.value ? choices.agent_mode : choices.mode;
    model.disabled = Boolean(agent.value);
    budget.setCustomValidity(agent.value && budget.value && 'A hosted agent cannot be held to a budget. Clear this, or choose troupe as the agent.');
    fill(mode.options[0], `Default (${usual})`);
    fill(modeHint, choices.modes[mode.value || usual]);
  }

  function save() {
    saveDraft('new', { ...loadDraft('new'), ...values() });
    fill(failure);
    explain();
  }

  async function lookAtFolder() {
    const path = folder.value;
    const found = await get(`/api/folder?path=${encodeURIComponent(path)}`, signal).catch(() => null);
    if (!found || path !== folder.value) return;
    const recent = [...state.rows.values()].map((row) => row.folder);
    fill(folders, [...new Set([...found.completions, ...recent])].map((name) => option(name, '')));
    fill(folderHint, !found.exists ? 'There is no such folder.' : !found.repository && 'This is no git repository, so it can have no worktree.');
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (start.ariaBusy) return;
    start.ariaBusy = 'true';
    fill(failure);
    const attachments = await files.all();
    const ids = attachments.map(({ id }) => id);
    // Each wording has its own key, so that only a true repeat is taken for one.
    const [terms, typed, earlier] = [values(), text.value, loadDraft('new')?.sent];
    const wording = JSON.stringify([terms, ids]);
    const key = earlier?.wording === wording ? earlier.key : newKey();
    saveDraft('new', { ...terms, sent: { key, wording } });
    try {
      const { session, notes } = await post('/api/prompt', {
        ...terms, key, attachments, model: agent.value ? null : model.value, budget: Number(budget.value) || null, mentions: true,
      });
      // Where and how the user works stays for the next one.
      if (loadDraft('new')?.text === typed) saveDraft('new', { ...terms, text: '', name: '', check: '', mode: '' });
      await files.drop(ids);
      for (const note of notes) toast(note);
      if (!signal.aborted) location.hash = `#/session/${session}`;
    } catch (error) {
      if (signal.aborted) report(error);
      fill(failure, errorText(error)).scrollIntoView();
    }
    start.ariaBusy = null;
  }

  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && start.click();
  folder.oninput = lookAtFolder;
  fill(root, h('form', { class: 'column stack changes', onsubmit, onkeydown, oninput: save, ...files.listeners },
    field('Prompt', text), h('div', { class: 'row' }, files.control, files.chips), field('Folder', folder, folderHint), folders,
    h('label', { class: 'row' }, worktree, 'Worktree', h('small', null, 'On a branch of its own')),
    h('div', { class: 'pairs' },
      field('Model', model, choices.trouble), field('Agent', agent), field('Mode', mode, modeHint),
      field('Check', boxes.check, 'It goes on until this command passes'), field('Budget in dollars', budget), field('Name', boxes.name)),
    h('datalist', { id: 'models' }, choices.models.map((name) => option(name, ''))), failure, h('div', { class: 'row end' }, start)));
  load();
  onDraft('new', load, signal);
  lookAtFolder();
  text.focus();
}

/** @type {Screen} */
export default function newSession(root, _, signal) {
  const body = h('div', { class: 'scroll' });
  const watching = h('p', { class: 'empty', hidden: !state.readOnly }, 'This page only watches. To start a session, open a link from a troupe web without --read-only.');
  on('hello', () => (watching.hidden = !state.readOnly), signal);
  fill(root, bar('#/', h('h1', null, 'New session')), watching, body);
  loadInto(body, async () => show(body, await get('/api/choices', signal), signal));
}
