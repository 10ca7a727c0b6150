// The review of a session's work. Comments on its lines go back to it as one prompt.
/** @import { Comment, OnLine, Screen } from './types.js' */
import { mayBeDone, newKey, post, state } from './api.js';
import { parseDiff } from './diff.js';
import { bar, button, fill, h, iconButton, moveFocus, toast } from './dom.js';
import { loadDraft, onDraft, saveDraft } from './drafts.js';
import { count, titleOf } from './format.js';
import { counts, filesView, hunksOf, mergeButton, pathText, standingView, watchWork } from './work.js';

/** A line's place. One that was removed has only its old number. @param {import('./diff.js').DiffLine} line */
const placeOf = ({ before, after, text }) => ({ removed: !after, line: after ?? before ?? 0, code: text });

/** @param {Comment} comment */
const where = ({ path, line, removed }) => `${pathText(path)}:${line}${removed ? ' (removed line)' : ''}`;

/** Follows a comment's line into a later diff, but only if no other line there could be it. @param {Comment} comment @param {string} hunks */
function relocate(comment, hunks) {
  const same = parseDiff(hunks).map(placeOf).filter(({ line, removed, code }) => line && removed === comment.removed && code === comment.code);
  return same.find(({ line }) => line === comment.line) ?? (same.length === 1 && /\w/.test(comment.code) ? same[0] : null);
}

/** @type {Screen} */
export default function review(root, [id], signal) {
  const name = `review:${id}`;
  /** `sent` is a prompt that the host may or may not have. @returns {{ comments: Comment[], note: string, sent?: { key: string, note: string, text: string } }} */
  const load = () => loadDraft(name) ?? { comments: [], note: '' };
  let [draft, due] = [load(), false];
  /** @type {Map<Comment, HTMLElement>} */
  const boxes = new Map();
  const written = () => draft.comments.filter(({ text }) => text.trim());
  /** @param {Comment} comment */
  const isCurrent = (comment) => work.changes?.files.some(({ digest }) => digest === comment.digest);

  /** @param {Comment} comment */
  function wording(comment) {
    return `${where(comment)}${!work.changes || isCurrent(comment) ? '' : ', as it was before the latest changes'}\n> ${comment.code.slice(0, 500)}\n\n${comment.text.trim()}`;
  }

  function save() {
    saveDraft(name, draft.comments.length || draft.note || draft.sent ? draft : null);
    const { length } = written();
    fill(send, length ? `Send ${count(length, 'comment')}` : 'Send');
    send.disabled = !length && !draft.note.trim() && !draft.sent;
  }

  const isWritten = () => written().length || draft.note.trim();

  /** Sends again what the host may have, or else all that is written. */
  async function deliver() {
    const parts = ['Please address these comments on your changes.', draft.note.trim(), ...written().map(wording)];
    if (!draft.sent) for (const comment of draft.comments) comment.sent = comment.text;
    const sent = (draft.sent ??= { key: newKey(), note: draft.note, text: parts.filter(Boolean).join('\n\n') });
    save();
    const { notes } = await post('/api/prompt', { key: sent.key, text: sent.text, session: id })
      .finally(() => signal.aborted && (draft = load())) // a later screen may have added to it
      .catch((error) => {
        if (!mayBeDone(error)) delete draft.sent, save();
        throw error;
      });
    if (draft.sent?.key !== sent.key) return;
    draft = { comments: draft.comments.filter(({ text, sent }) => text !== sent), note: sent.note === draft.note ? '' : draft.note };
    for (const note of notes) toast(note);
    drawComments();
  }

  /** What is written after the press stays. */
  async function sendAll() {
    const texts = () => [draft.note, ...written().map(({ text }) => text)].filter(Boolean);
    const pressed = texts();
    if (draft.sent) await deliver();
    if (isWritten() && texts().every((text) => pressed.includes(text))) await deliver();
    if (!signal.aborted && !isWritten()) location.hash = `#/session/${id}`;
  }

  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && send.click();

  /** @param {Comment} comment */
  function boxOf(comment) {
    const text = h('textarea', { rows: 2, 'aria-label': `Comment on ${where(comment)}`, placeholder: 'What should change here?', onkeydown }, comment.text);
    text.oninput = () => {
      comment.text = text.value;
      save();
    };
    const box = boxes.get(comment) ?? h('div', { class: 'comment changes' },
      h('div', { class: 'quote' }, h('small', null, where(comment)), h('pre', { class: 'code' }, comment.code)),
      text, iconButton('close', 'Remove comment', () => {
        box.previousElementSibling?.querySelector('button')?.focus();
        draft.comments = draft.comments.filter((other) => other !== comment);
        drawComments();
      }));
    boxes.set(comment, box);
    return box;
  }

  /** Each row that is drawn, by its file's digest and its place. @type {Map<string, HTMLElement>} */
  const rows = new Map();
  /** @param {Omit<Comment, 'text'>} place */
  const keyOf = ({ digest, removed, line }) => `${digest} ${removed} ${line}`;

  /** A comment stands under its line, or above the files while that is not drawn. */
  function drawComments() {
    due = false;
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    for (const [comment, box] of boxes) if (!draft.comments.includes(comment)) box.remove();
    for (const comment of draft.comments) {
      const [row, box] = [rows.get(keyOf(comment)), boxOf(comment)];
      const home = work.changes && !isCurrent(comment) ? outdated : folded;
      if (row?.isConnected && row.nextSibling !== box) row.after(box);
      if (!row?.isConnected && box.parentNode !== home) home.append(box);
    }
    focused.focus({ preventScroll: true });
    if (note.value !== draft.note) note.value = draft.note;
    save();
  }

  /** @type {OnLine} */
  function onLine({ path, digest }, row, line) {
    const place = { path, digest, ...placeOf(line) };
    rows.set(keyOf(place), row);
    row.append(h('button', { tabindex: row.parentNode?.childNodes[1] === row ? 0 : -1, class: 'changes', 'aria-label': `Comment on ${place.removed ? 'removed ' : ''}line ${place.line}` }));
    row.onclick = ({ target }) => {
      if (state.readOnly || (target !== row.lastChild && String(getSelection()))) return;
      const comment = draft.comments.find((other) => keyOf(other) === keyOf(place)) ?? { ...place, text: '' };
      draft.comments = [...new Set([...written(), comment])];
      drawComments();
      boxOf(comment).querySelector('textarea')?.focus();
    };
    if (!due) queueMicrotask(drawComments);
    due = true;
  }

  async function draw() {
    const { row } = work.standing ?? {};
    const all = work.changes?.files ?? [];
    const sum = (/** @type {'added' | 'removed'} */ what) => all.reduce((total, file) => total + file[what], 0);
    fill(heading, h('h1', { class: 'clip' }, row ? `Review: ${titleOf(row)}` : 'Review'),
      h('div', { class: 'small muted clip' }, count(all.length, 'file'), ' ', counts({ added: sum('added'), removed: sum('removed') }), row?.branch && ` · ${row.branch}`));
    hint.hidden = !all.length;
    fill(others, row?.race && h('a', { class: 'button', href: `#/try/${row.race}` }, 'Compare'));
    for (const part of [standing, merge, files]) part.draw();
    for (const comment of draft.comments.filter((each) => !isCurrent(each))) {
      const file = all.find(({ path, from }) => [path, from].includes(comment.path));
      const place = file && relocate(comment, await hunksOf(work, file).catch(() => ''));
      if (place) Object.assign(comment, place, { path: file.path, digest: file.digest });
    }
    if (!signal.aborted) drawComments();
  }

  const work = watchWork(id, signal, draw);
  const [standing, merge, files] = [standingView(work), mergeButton(work), filesView(work, onLine)];
  const [heading, others] = [h('div', { class: 'grow' }), h('span')];
  const [outdated, folded] = ['Comments on lines that have changed since', 'Comments on lines that are not shown'].map((title) =>
    h('section', { class: 'apart changes' }, h('h2', null, title)));
  const hint = h('small', { class: 'changes' }, 'Click a line to comment on it.');
  const send = button('Send', sendAll);
  const note = h('textarea', { rows: 1, 'aria-label': 'Overall comment', placeholder: 'Overall comment', onkeydown });
  note.oninput = () => {
    draft.note = note.value;
    save();
  };
  files.list.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !document.activeElement?.matches('.diff-line button')) return;
    event.preventDefault();
    moveFocus(files.list.querySelectorAll('[open] .diff-line button'), step);
  };
  onDraft(name, () => ((draft = load()), drawComments()), signal);
  fill(root, bar(`#/session/${id}`, heading, others, merge.view),
    h('div', { class: 'scroll', tabindex: -1 }, h('div', { class: 'reviewed stack' }, standing.view, outdated, folded, files.list, hint)),
    h('footer', { class: 'send row changes' }, note, send));
}
