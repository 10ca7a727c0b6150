// The form for a new session. It is a draft until the host has accepted its prompt.
/** @import { Choices, Screen } from './types.js' */
import { get, newKey, post, state } from './api.js';
import { bar, errorText, field, fill, h, toast } from './dom.js';
import { loadDraft, saveDraft } from './drafts.js';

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
  const { text, folder, agent, model, mode } = boxes;
  const worktree = h('input', { type: 'checkbox' });
  const [folders, folderHint, modeHint] = [h('datalist', { id: 'folders' }), h('span'), h('span')];
  const failure = h('p', { class: 'notice bad', role: 'alert' });
  const start = h('button', { class: 'primary' }, 'Start');
  let draft = loadDraft('new') ?? {};
  for (const [name, box] of Object.entries(boxes)) box.value = draft[name] ?? box.value;
  worktree.checked = draft.worktree;

  function explain() {
    const usual = agent.value ? choices.agent_mode : choices.mode;
    model.disabled = Boolean(agent.value);
    fill(mode.options[0], `Default (${usual})`);
    fill(modeHint, choices.modes[mode.value || usual]);
  }

  /** Each wording has its own key, so that only a true repeat is taken for one. */
  function save() {
    const values = Object.entries(boxes).map(([name, box]) => [name, box.value]);
    saveDraft('new', (draft = { ...Object.fromEntries(values), worktree: worktree.checked, key: newKey() }));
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
    if (!draft.key) save();
    const sent = draft;
    start.ariaBusy = 'true';
    fill(failure);
    try {
      const { session, notes } = await post('/api/prompt', { ...sent, model: sent.agent ? null : sent.model, budget: sent.budget ? Number(sent.budget) : null, mentions: true });
      // Where and how the user works stays for the next one.
      if (loadDraft('new')?.key === sent.key) saveDraft('new', { ...sent, text: '', name: '', check: '', mode: '', key: null });
      for (const note of notes) toast(note);
      if (!signal.aborted) location.hash = `#/session/${session}`;
    } catch (error) {
      fill(failure, errorText(error)).scrollIntoView();
    }
    start.ariaBusy = null;
  }

  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && start.click();
  folder.oninput = lookAtFolder;
  fill(root, h('form', { class: 'column stack changes', onsubmit, onkeydown, oninput: save },
    field('Prompt', text), field('Folder', folder, folderHint), folders,
    h('label', { class: 'row' }, worktree, 'Worktree', h('small', null, 'On a branch of its own')),
    h('div', { class: 'pairs' },
      field('Model', model, choices.trouble), field('Agent', agent), field('Mode', mode, modeHint),
      field('Check', boxes.check, 'It goes on until this command passes'), field('Budget in dollars', boxes.budget), field('Name', boxes.name)),
    h('datalist', { id: 'models' }, choices.models.map((name) => option(name, ''))), failure, h('div', { class: 'row end' }, start)));
  explain();
  lookAtFolder();
  text.focus();
}

/** @type {Screen} */
export default function newSession(root, _, signal) {
  const body = h('div', { class: 'scroll' });
  fill(root, bar('#/', h('h1', null, 'New session')), body);
  get('/api/choices', signal).then((choices) => show(body, choices, signal),
    (error) => fill(body, h('p', { class: 'empty' }, errorText(error))));
}
