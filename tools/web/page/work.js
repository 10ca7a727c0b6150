// A session's work, for its review and for a try: the changes by file, the check, and the merge.
/** @import { Changes, ChangedFile, OnLine, Standing } from './types.js' */
import { get, newKey, on, post } from './api.js';
import { diffView } from './diff.js';
import { button, dialog, errorText, field, fill, h, icon, toast } from './dom.js';
import { loadDraft, saveDraft } from './drafts.js';
import { count, visible } from './format.js';

const LINES_AT_ONCE = 1500;

/** @param {string} path */
export const pathText = (path) => visible(path).replace(/[\n\t]/g, (space) => (space === '\n' ? '\\n' : '\\t'));

/** @param {{ added: number, removed: number }} size */
export const counts = ({ added, removed }) =>
  [added > 0 && h('small', { class: 'good' }, `+${added} `), removed > 0 && h('small', { class: 'bad' }, `−${removed}`)];

/**
 * Keeps `standing` and `changes` up to date, and calls `draw` after each change.
 * @param {string} id @param {AbortSignal} signal @param {() => void} draw
 */
export function watchWork(id, signal, draw) {
  let [stamp, latest, waiting] = ['', Promise.resolve(), false];
  const work = {
    path: `/api/sessions/${id}`,
    error: '',
    standing: /** @type {Standing | null} */ (null),
    changes: /** @type {Changes | null} */ (null),
    /** One load runs at a time, and at most one waits. With `anew` the files are compared in any case. */
    refresh(anew = false) {
      if (anew) stamp = '';
      if (!waiting) latest = latest.then(load);
      waiting = true;
      return latest;
    },
  };
  async function load() {
    waiting = false;
    try {
      const news = await get(`${work.path}/review?after=${work.standing?.row.revision ?? 0}`, signal);
      const { row, merge } = (work.standing = { ...work.standing, ...news });
      const now = JSON.stringify([row.last_turn, row.changes, row.merged, merge]);
      if (now !== stamp) {
        stamp = now;
        if (!work.changes) draw();
        work.changes = await get(`${work.path}/changes`, signal);
      }
      work.error = '';
    } catch (error) {
      [work.error, stamp] = [errorText(error), ''];
    }
    if (!signal.aborted) draw();
  }
  on('rows', ({ rows, deleted, whole }) => {
    if (document.hidden) return; // a tab that is shown again gets whole rows
    if (whole || deleted.includes(id) || rows.some((row) => row.id === id)) work.refresh(whole);
  }, signal);
  work.refresh();
  return work;
}

/** @typedef {ReturnType<typeof watchWork>} Work */

/** A large file comes without its lines. @param {Work} work @param {ChangedFile} file @returns {Promise<string>} */
export const hunksOf = async (work, file) => (file.hunks ??= (await get(`${work.path}/changes?file=${file.digest}`)).hunks);

/** Its lines are drawn once it is open. @param {Work} work @param {ChangedFile} file @param {OnLine} [onLine] */
function fileView(work, file, onLine) {
  const body = h('div');
  async function show(limit = LINES_AT_ONCE) {
    const lines = (await hunksOf(work, file)).split('\n');
    const rest = lines.length - 1 - limit;
    const remark = [file.from && `Renamed from ${pathText(file.from)}.`, file.binary && 'A binary file, which is not shown.', file.remark];
    fill(body, h('p', { class: 'muted' }, remark.filter(Boolean).join(' ')),
      diffView(lines.slice(0, limit).join('\n'), { onLine: onLine && ((row, line) => onLine(file, row, line)) }),
      rest > 0 && button(`Show more (${count(rest, 'line')} left)`, () => show(limit * 4), { class: 'quiet accent' }));
  }
  const ontoggle = () => body.firstChild || show().catch((error) => fill(body, h('p', null, errorText(error), button('Try again', show))));
  return h('details', { class: 'file', ontoggle },
    h('summary', { class: 'row' }, icon('chevron'), h('span', { class: 'mono grow' }, pathText(file.path)),
      file.change !== 'modified' && h('small', null, file.change), counts(file)), body);
}

/**
 * Gives what draws the files. One that has not changed stays as its reader left it.
 * @param {Work} work @param {OnLine} [onLine]
 */
export function filesView(work, onLine) {
  const list = h('div', { class: 'stack' });
  /** @type {Map<string, HTMLDetailsElement>} */
  let views = new Map();
  function draw() {
    let room = 2 * LINES_AT_ONCE;
    const old = views;
    views = new Map(work.changes?.files.map((file) => {
      const view = old.get(file.digest) ?? fileView(work, file, onLine);
      if (!view.parentNode) view.open = file.hunks !== null && (room -= file.added + file.removed + 20) > 0;
      return [file.digest, view];
    }));
    for (const [digest, view] of old) if (!views.has(digest)) view.remove();
    let next = list.firstChild;
    for (const view of views.values()) {
      if (view === next) next = view.nextSibling;
      else list.insertBefore(view, next);
    }
  }
  return { list, draw };
}

/** Gives what draws all that is above the files. @param {Work} work */
export function standingView(work) {
  const view = h('div', { class: 'stack', 'aria-live': 'polite' });
  const result = h('details', { class: 'file' });
  let drawn = '';
  function draw() {
    const { row, check, merge, step, stop } = work.standing ?? {};
    const { files, notes, merged } = work.changes ?? {};
    const now = JSON.stringify([row?.check, check, merge, step, stop, files?.length, notes, merged, work.error]);
    if (drawn === (drawn = now)) return;
    const [failure, ...output] = merge?.failure?.split('\n') ?? [];
    const tone = { passed: 'good', failed: 'bad', '': 'muted' }[row?.check ?? ''];
    if (result.dataset.tone !== tone) result.open ||= tone === 'bad';
    result.dataset.tone = tone;
    fill(view,
      work.error && h('p', { class: 'notice bad' }, work.error, ' ', button('Try again', work.refresh)),
      step && h('div', { class: 'notice accent row' }, h('i', { class: 'dot running' }), h('span', { class: 'grow' }, step),
        stop && button('Stop', () => post(`${work.path}/merge/stop`, { key: stop }), { class: 'changes' })),
      !step && failure && h('div', { class: 'notice bad' }, failure[0].toUpperCase() + failure.slice(1), h('pre', null, output.join('\n'))),
      !step && merge && !failure && h('p', { class: 'notice good' },
        merge.commit ? `Merged into ${merge.into} at ${merge.commit.slice(0, 10)}` : `${merge.into} has all of it already`,
        files?.length && !merged ? '. What follows is new since then.' : ''),
      check && fill(result,
        h('summary', { class: 'row' }, icon('chevron'), h('span', { class: 'grow' },
          h('strong', { class: tone }, check.text, !row?.check && ' (an earlier run)'), h('code', { class: 'muted' }, check.command))),
        h('pre', { tabindex: 0 }, check.output || 'It printed nothing.')),
      notes?.map((note) => h('p', { class: 'notice warn' }, note)),
      !files?.length && !work.error && h('p', { class: 'empty' }, files ? 'No file has changed.' : 'Comparing the files…'));
  }
  return { view, draw };
}

/** @param {Work} work */
function askToMerge(work) {
  const name = `merge:${work.path}`;
  const digests = () => work.changes?.files.map((file) => file.digest).join();
  const seen = digests();
  const { row, check, merge } = /** @type {Standing} */ (work.standing);
  const terms = { key: newKey(), message: '', check: '', squash: false, resolve: false, ...loadDraft(name) };
  // A key is spent once a merge has ended, and so is the message of one that succeeded.
  if (terms.key === merge?.key && !merge?.failure) terms.message = '';
  if (terms.after !== merge?.key) Object.assign(terms, { key: newKey(), after: merge?.key });
  /** @param {string} term @param {any} box */
  function bind(term, box) {
    const property = box.type === 'checkbox' ? 'checked' : 'value';
    box[property] = terms[term];
    box.oninput = () => saveDraft(name, Object.assign(terms, { [term]: box[property] }));
    return box;
  }
  /** @param {string} term @param {string} label */
  const option = (term, label) => h('label', { class: 'row' }, bind(term, h('input', { type: 'checkbox' })), label);
  const message = bind('message', h('textarea', { rows: 3, placeholder: 'Made from what the model said, if empty' }));
  async function action() {
    await work.refresh(true);
    if (!message.isConnected) return; // it was called off meanwhile
    if (work.standing?.merge?.key === terms.key && !work.standing?.merge?.failure) return;
    if (digests() !== seen) throw new Error('The files have changed since you looked. Cancel, review them, and merge again.');
    saveDraft(name, terms);
    const { notes } = await post(`${work.path}/merge`, terms).catch((error) => {
      if (error.status === 409) terms.key = newKey();
      throw error;
    });
    for (const note of notes) toast(note);
    await work.refresh();
  }
  return dialog({ title: `Merge ${row.branch}`, confirm: 'Merge', action, body: [
    field('Message', message),
    field('Check', bind('check', h('input', { autocapitalize: 'off', placeholder: 'None' })),
      ['A command that must pass on the merged files', check && [', such as ', h('code', null, check.command)]]),
    h('div', null, option('squash', 'Squash into one commit'), option('resolve', 'Have the session resolve a conflict'))] });
}

/** Gives what draws the button, which is there while a worktree has something to merge. @param {Work} work */
export function mergeButton(work) {
  const view = button('Merge', () => void askToMerge(work), { class: 'primary changes', hidden: true });
  function draw() {
    const { row, step } = work.standing ?? {};
    view.hidden = !row?.branch || (work.changes ? work.changes.merged || !work.changes.files.length : !work.error);
    view.disabled = Boolean(step) || row?.status !== 'idle';
    view.title = view.disabled ? 'It is still at work. Wait for it, or stop it.' : '';
  }
  return { view, draw };
}
