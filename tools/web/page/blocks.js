// The parts of a transcript. Each kind makes its element once and then updates it, so that what is
// unfolded, focused or selected stays so.
/** @import { Attachment, Block, Child, Markup } from './types.js' */
import { get, getBlob } from './api.js';
import { diffCounts, diffView, parseDiff } from './diff.js';
import { button, dialog, errorText, fill, h, icon, toast } from './dom.js';
import { visible } from './format.js';

/** @template {Block['kind']} K @typedef {(self: HTMLElement, signal: AbortSignal) => (block: Block & { kind: K }) => unknown} View */

/** @param {Markup} markup @returns {Node | string} */
function markdown(markup) {
  if (typeof markup === 'string') return markup;
  const [tag, attributes, ...children] = markup;
  const outward = tag === 'a' && { target: '_blank', rel: 'noopener noreferrer', title: attributes.href };
  const element = h(/** @type {'p'} */ (tag), { ...attributes, ...outward }, children.map(markdown));
  if (tag !== 'pre' || !navigator.clipboard) return element;
  const copy = () => navigator.clipboard.writeText(element.textContent?.trimEnd() ?? '').then(() => toast('Copied'));
  return h('div', { class: 'listing' }, element, button('Copy', copy));
}

/** @type {View<'reply' | 'thought'>} */
function reply(self) {
  self.classList.add('prose');
  return ({ from, markup }) => {
    while (self.childNodes.length > from) self.lastChild?.remove();
    for (const node of markup) self.append(markdown(node));
  };
}

/** @param {Child[]} children */
const summary = (...children) => h('summary', { class: 'row' }, icon('chevron'), children);

/** @type {View<'thought'>} */
function thought(self, signal) {
  const [body, gist] = [h('div'), h('span', { class: 'clip gist', 'aria-hidden': 'true' })];
  const update = reply(body, signal);
  self.append(h('details', null, summary(h('b', null, 'Thought'), gist), body));
  return (block) => {
    update(block);
    gist.dataset.text = body.firstChild?.textContent?.slice(0, 160);
  };
}

/** An image needs the token, so it is fetched and not linked. @param {Attachment} attachment @param {AbortSignal} signal */
function attached({ name, image }, signal) {
  const title = name ?? (image ? 'Image' : 'File');
  if (!image) return h('span', { class: 'badge clip' }, title);
  const picture = h('img', { alt: title });
  getBlob(image, signal).then((blob) => {
    picture.src = URL.createObjectURL(blob);
    signal.addEventListener('abort', () => URL.revokeObjectURL(picture.src));
  }, (error) => (picture.alt += `: ${errorText(error)}`));
  return button(picture, () => dialog({ title, body: h('img', { class: 'enlarged', src: picture.src, alt: title }) }), { class: 'picture' });
}

/** @param {Attachment[] | undefined} all @param {AbortSignal} signal */
const attachments = (all, signal) => all?.length && h('div', { class: 'row wrap' }, all.map((one) => attached(one, signal)));

/** @type {Record<string, string>} */
const ORIGINS = { task: 'From a task', agent: 'From a subagent', check: 'From the check', merge: 'From the merge', answer: 'Your answer' };

/** @type {View<'prompt'>} */
const prompt = (self, signal) => (block) => {
  const label = block.steer ? 'Steer' : block.origin !== 'user' && (ORIGINS[block.origin] ?? `From ${block.origin}`);
  self.title = new Date(block.time).toLocaleString();
  self.dataset.origin = block.origin;
  self.classList.toggle('shell', block.text.startsWith('!'));
  fill(self, label && h('small', null, label), h('p', null, block.text), attachments(block.attachments, signal));
};

/** @type {View<'plan'>} */
const plan = (self) => ({ entries }) => {
  const done = `${entries.filter(({ status }) => status === 'completed').length}/${entries.length}`;
  fill(self, h('details', { open: true }, summary(h('b', null, 'Plan'), done),
    h('ol', null, entries.map(({ text, status }) => h('li', { class: `row ${status}` },
      h('i', { role: 'img', 'aria-label': status.replace('_', ' ') }, status === 'completed' && icon('check')), text)))));
};

/** A status as the class of its dot, and in words. */
const STATUSES = {
  waiting: ['idle', 'waiting'], asking: ['needs', 'asking'], running: ['running', 'running'], ok: ['good', ''],
  error: ['failed', 'failed'], denied: ['failed', 'denied'], cancelled: ['idle', 'stopped'], unknown: ['needs', 'outcome unknown'],
};

/** Changes a box's text, and follows its end unless the user has scrolled up. @param {HTMLElement} box @param {string} text */
export function showOutput(box, text) {
  if (box.textContent === text) return;
  const follows = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
  box.textContent = text;
  if (follows) box.scrollTop = box.scrollHeight;
}

/** What is folded is not drawn until it is unfolded. @type {View<'call'>} */
function call(self, signal) {
  /** @type {Block & { kind: 'call' }} */
  let latest;
  const [head, above, below, tail, extras] = [summary(), h('div'), h('div'), h('pre', { class: 'tail' }), h('div')];
  const output = h('pre', { class: 'output', tabindex: 0 });
  const fold = h('details', { ontoggle: draw }, head, h('div', { class: 'inside' }, above, output, below));
  self.append(fold, tail, extras);

  function draw() {
    const { input, subject, diff, more, status } = latest;
    const text = latest.output ?? '';
    fill(tail, !fold.open && status === 'running' && text.trimEnd().split('\n').slice(-3).join('\n'));
    if (!fold.open) return;
    fill(above, diff ? diffView(diff) : h('pre', { class: 'input' }, visible(input ?? subject)));
    showOutput(output, text);
    fill(below, more && button('Show all', async () => {
      latest = { ...latest, more: undefined, ...await get(more, signal) };
      draw();
    }, { class: 'quiet accent' }));
  }
  return (block) => {
    const [tone, words] = STATUSES[block.status];
    if (!latest) fold.open = self.matches('.shell + *'); // the user ran it to see its output
    latest = block;
    fill(head, icon('chevron'), h('b', { class: 'clip' }, block.name), h('code', { class: 'grow clip' }, visible(block.subject)),
      block.diff && !block.more && !words ? diffCounts(parseDiff(block.diff)) : h('small', { class: 'clip' }, block.result || words),
      h('span', { class: `dot ${tone}`, role: 'img', 'aria-label': words || 'done' }));
    fill(extras, attachments(block.attachments, signal),
      block.task && h('button', { class: 'quiet accent', 'data-task': block.task, value: block.subject }, 'Task output'),
      block.agent && h('a', { class: 'button quiet accent', href: `#/session/${block.agent}` }, 'Open subagent'));
    draw();
  };
}

/** @type {View<'note'>} */
const note = (self) => ({ tone, text, detail }) =>
  fill(self, h('p', { class: tone }, text), detail && h('pre', { class: 'output' }, detail));

const VIEWS = { prompt, reply, thought, plan, call, note };

/** @param {Block} first @param {AbortSignal} signal */
export function blockView({ kind, seq }, signal) {
  const element = h('div', { class: `block is-${kind}`, 'data-seq': seq });
  return { element, update: /** @type {(block: Block) => void} */ (VIEWS[kind](element, signal)) };
}
