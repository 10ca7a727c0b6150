// Requests for permission, and questions. Nothing is answered by a tap that was meant for what was there
// before, and what the user has typed stays until it is sent or discarded, whoever closes the request.
/** @import { AnswerDraft, Request } from './types.js' */
import { mayBeDone, newKey, on, post, state } from './api.js';
import { act, isSendKey } from './controls.js';
import { diffView } from './diff.js';
import { button, errorText, fill, h, toast } from './dom.js';
import { loadDraft, onDraft, saveDraft } from './drafts.js';
import { visible } from './format.js';

const NOTICE_MS = 600; // before the user can have seen a request where it now is
/** @type {Record<string, string>} */
const WORDS = { allow: 'Allow', session: 'This session', always: 'Always', deny: 'Deny' };

/** When the latest press began and ended. @type {Record<string, number>} */
const press = { pointerdown: Infinity, pointerup: 0 };
for (const type in press) addEventListener(type, () => (press[type] = performance.now()), true);

/** @param {string} id @returns {Record<string, AnswerDraft>} */
const draftsOf = (id) => loadDraft(`answers:${id}`) ?? {};

/** @param {string} id the session's @param {Request} request @param {AbortSignal} signal @param {() => void} onGone */
function card(id, request, signal, onGone) {
  const { kind } = request;
  const isQuestion = kind === 'question';
  const [summary, detail] = isQuestion ? [request.detail ?? request.summary] : [request.summary, request.detail];
  /** @type {AnswerDraft} */
  let draft;
  let [isClosed, isBusy, timer, freeAt] = [false, false, 0, 0];

  /** Another tab, or a later card, may have changed the draft. */
  function load() {
    draft = draftsOf(id)[request.request] ?? { kind, summary, text: '' };
    if (box.value.trim() !== draft.text.trim()) box.value = draft.text;
  }

  function save() {
    const all = { ...draftsOf(id), [request.request]: draft };
    if (!(draft.text = box.value).trim()) delete all[request.request];
    saveDraft(`answers:${id}`, Object.keys(all).length ? all : null);
  }

  /** Sends what may be sent again. If that has the text, the text is no longer a draft. @param {Record<string, any>} body */
  async function send(body) {
    if (isBusy) return;
    const typed = box.value;
    const hasText = body.text || body.answer === typed;
    isBusy = true;
    fill(failure);
    if (hasText) draft.sent = body;
    save();
    try {
      await (body.key ? post('/api/prompt', body) : act(id, 'answer', { ...body, request: request.request })).finally(load);
      if (hasText && box.value.startsWith(typed)) box.value = box.value.slice(typed.length);
      delete draft.sent;
    } catch (error) {
      if (!mayBeDone(error)) delete draft.sent;
      if (isClosed && !box.value.trim()) toast(errorText(error), true);
      fill(failure, errorText(error));
    }
    isBusy = false;
    save();
    if (isClosed) close();
  }

  function sendText() {
    const text = box.value;
    if (!text.trim()) return request.default === null ? box.focus() : send({ answer: request.default });
    if (isQuestion) return send({ answer: text });
    if (!isClosed) return send({ answer: 'deny', text });
    return send(draft.sent ?? { key: newKey(), session: id, steer: true, text: `About your request (${summary}): ${text}` });
  }

  /** A press counts only if it began while the button could be used. @param {string} label @param {() => unknown} action */
  function guarded(label, action, style = '') {
    const isEarly = () => press.pointerdown < freeAt && performance.now() - press.pointerup < NOTICE_MS;
    return button(label, () => isEarly() || action(), { class: style });
  }

  /** @param {Request['choices'][0]} choice */
  const verdict = ({ answer }) => guarded(WORDS[answer], () => send({
    answer,
    text: answer === 'deny' && box.value.trim() ? box.value : undefined,
    rules: editor.isConnected && (answer === 'always' || (answer === 'session' && isOneRule)) ? editor.value : undefined,
  }), answer === 'allow' ? 'primary' : answer === 'deny' ? 'bad' : '');

  /** @param {string[]} words */
  const choicesOf = (...words) => words.flatMap((word) => request.choices.filter(({ answer }) => answer === word));
  const ruled = choicesOf('session', 'always').filter(({ rules }) => rules.length);
  const isOneRule = `${ruled[0]?.rules}` === `${ruled[1]?.rules}`;
  const editor = h('textarea', { class: 'mono', rows: 1, 'aria-label': 'Rules, one to a line', autocapitalize: 'off', spellcheck: 'false' });
  /** @param {Request['choices'][0]} choice */
  function ruleOf({ answer, rules }) {
    const shown = h('span', { class: 'grow' }, h('code', null, visible(rules.join(', '))),
      answer === 'always' && !rules.some((rule) => /\p{Cc}|\p{Cf}/u.test(rule)) && button('Edit', () => {
        editor.value = rules.join('\n');
        fill(shown, editor);
        editor.focus();
      }, { class: 'quiet accent' }));
    return h('div', { class: 'rule small' }, h('span', { class: 'muted' }, isOneRule ? 'Rule' : `Rule for ${WORDS[answer]}`), shown);
  }

  const hint = isQuestion ? 'Your answer' : 'Say what to do instead';
  const box = h('textarea', { rows: 1, placeholder: request.default ? `Default: ${visible(request.default)}` : hint, 'aria-label': hint });
  load();
  onDraft(`answers:${id}`, () => (load(), isClosed && close()), signal);
  box.oninput = () => (delete draft.sent, save());
  box.onkeydown = (event) => {
    if (isSendKey(event)) event.preventDefault(), sendText();
  };
  const failure = h('p', { class: 'notice bad', role: 'alert' });
  const kindName = isQuestion ? 'Question' : 'Permission';
  const asked = h('div', { class: 'stack' },
    h('h2', null, h('span', { class: 'badge needs' }, kindName, request.agent && ' · subagent'), ' ',
      visible(detail && summary.endsWith(detail) ? summary.slice(0, -detail.length).replace(/:\s*$/, '') : summary)),
    detail && h('div', { class: 'detail', tabindex: 0 },
      request.is_diff ? diffView(visible(detail)) : h('pre', { class: 'code' }, visible(detail))),
    h('div', { class: 'changes options' }, isQuestion
      ? request.options.map((answer) => guarded(visible(answer), () => send({ answer, text: box.value.trim() && box.value })))
      : ruled.slice(isOneRule ? 1 : 0).map(ruleOf)));
  // What follows the box sends its text, so that Tab and Enter allow nothing.
  const grants = h('div', { class: 'answers' }, choicesOf('allow', 'session', 'always').map(verdict));
  const buttons = h('div', { class: 'answers' }, isQuestion ? guarded('Answer', sendText, 'primary') : choicesOf('deny').map(verdict));
  const element = h('section', { class: 'card request stack', 'aria-label': kindName, tabindex: -1 },
    asked, h('div', { class: 'changes respond' }, grants, box, buttons), failure);

  /** The box itself stays, so that typing goes on. */
  function close() {
    isClosed = true;
    if (isBusy) return;
    if (!box.value.trim()) return onGone();
    if (element.classList.contains('closed')) return;
    element.classList.add('closed');
    element.ariaLabel = box.ariaLabel = 'Unsent answer';
    fill(asked, h('p', { class: 'muted', role: 'status' }, 'This is no longer open, and your text was not sent: ', h('q', null, visible(summary))));
    fill(grants);
    fill(buttons, guarded('Send as a prompt', sendText, 'primary'), guarded('Discard', () => ((box.value = ''), save(), onGone())));
    hold();
  }

  function hold() {
    if (document.activeElement?.matches('button') && element.contains(document.activeElement)) element.focus();
    /** @param {boolean} held */
    const set = (held) => element.querySelectorAll('button').forEach((each) => (each.disabled = held));
    freeAt = Infinity;
    set(true);
    clearTimeout(timer);
    timer = setTimeout(() => ((freeAt = performance.now()), set(false)), NOTICE_MS);
  }

  const { sent } = draftsOf(id)[request.request] ?? {};
  if (sent && !state.readOnly) send(sent);
  return { element, close, hold };
}

/** The session's open requests. @param {AbortSignal} signal @param {string} [wanted] the one that a link led to */
export function requestCards(signal, wanted) {
  const self = h('div', { class: 'requests', 'aria-live': 'polite' });
  /** @type {Map<string, ReturnType<typeof card>>} */
  const cards = new Map();
  const holdAll = () => cards.forEach(({ hold }) => hold());

  /** @param {string} id @param {Request} request */
  function add(id, request) {
    if (cards.has(request.request)) return;
    const made = card(id, request, signal, () => {
      if (made.element.contains(document.activeElement)) self.closest('main')?.focus();
      made.element.remove();
      if (cards.get(request.request) === made) cards.delete(request.request), holdAll();
    });
    cards.set(request.request, made);
    self.append(made.element);
    holdAll();
  }

  on('live', ({ row: { id }, requests }) => {
    for (const request of requests) add(id, request);
    for (const [request, { kind, summary }] of Object.entries(state.readOnly ? {} : draftsOf(id)))
      add(id, { request, kind, summary, detail: null, is_diff: false, default: null, options: [], choices: [], agent: null });
    for (const [name, { close }] of cards) if (!requests.some(({ request }) => request === name)) close();
    if (!wanted) return;
    if (!cards.has(wanted)) toast('That request is no longer open.');
    cards.get(wanted)?.element.focus();
    history.replaceState(null, '', `#/session/${id}`);
    wanted = undefined;
  }, signal);
  document.addEventListener('visibilitychange', holdAll, { signal });
  return self;
}
