// Elements, icons, dialogs, menus and toasts. Strings only ever become text.
/** @import { Attributes, Child, IconName, MenuItem } from './types.js' */

/** @param {Child[]} children @returns {(Node | string)[]} */
const nodes = (children) => children.flatMap((child) =>
  Array.isArray(child) ? nodes(child) : child ? [child] : []);

/**
 * Makes an element. `onclick` and its like are listeners. What is false or null is left out.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes | null} [attributes] @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, '');
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

/** Replaces an element's children. @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

export const ICONS = {
  back: 'M10 3 5 8l5 5',
  chevron: 'm6 4 4 4-4 4',
  down: 'M8 3v10M4 9l4 4 4-4',
  send: 'M8 13V3M4 7l4-4 4 4',
  plus: 'M8 3v10M3 8h10',
  close: 'm4 4 8 8m0-8-8 8',
  check: 'm3 8.5 3.5 3.5L13 4.5',
  more: 'M3 8h.5m4.25 0h.5m4.25 0h.5',
  search: 'M7 2.5a4.5 4.5 0 1 0 .01 0M14 14l-3.7-3.7',
  stop: 'M4 4h8v8H4z',
  pause: 'M5.5 3.5v9m5-9v9',
  play: 'm5 3 8 5-8 5z',
  attach: 'M11.5 5v6a3.5 3.5 0 0 1-7 0V4a2.2 2.2 0 0 1 4.4 0v6.5',
  branch: 'M4.5 2v12m7-7c0 3-7 1-7 5m7-9a2 2 0 1 0 .01 0',
  warn: 'M8 2 1.5 13.5h13zm0 4.5v3m0 2v.01',
  keys: 'M1.5 4h13v8h-13zM5.5 9.5h5M4.5 6.5h.01m2.3 0h.01m2.3 0h.01m2.3 0h.01',
  host: 'M1.5 8h3l2-5 3 10 2-5h3',
};

/** @param {IconName} name */
export function icon(name) {
  const [svg, path] = ['svg', 'path'].map((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag));
  path.setAttribute('d', ICONS[name]);
  svg.setAttribute('viewBox', '0 0 16 16');
  svg.setAttribute('class', `icon icon-${name}`);
  svg.ariaHidden = 'true';
  return fill(svg, path);
}

/** @param {unknown} error */
export const errorText = (error) => (error instanceof Error ? error.message : String(error));

export const toasts = h('div', { class: 'toasts', 'aria-live': 'polite' });

/** Says something in passing. One that is `bad` stays longer. @param {string} text */
export function toast(text, bad = false) {
  const close = () => { note.remove(); };
  const note = h('div', { class: 'toast', role: bad && 'alert' }, bad && icon('warn'),
    h('span', { class: 'grow' }, text), iconButton('close', 'Dismiss', close));
  for (const other of toasts.children) if (other.textContent === text) other.remove();
  toasts.append(note);
  setTimeout(close, bad ? 20000 : 4000);
}

/** Shows a failure, unless its screen was left. @param {unknown} error */
export function report(error) {
  if (!(error instanceof Error && error.name === 'AbortError')) toast(errorText(error), true);
}

/**
 * A button that is busy while its action runs, and reports its failure.
 * @param {Child} label @param {() => unknown} action @param {Attributes} [attributes]
 */
export function button(label, action, attributes) {
  async function onclick() {
    if (self.ariaBusy) return;
    self.ariaBusy = 'true';
    try {
      await action();
    } catch (error) {
      report(error);
    }
    self.ariaBusy = null;
  }
  const self = h('button', { type: 'button', onclick, ...attributes }, label);
  return self;
}

/** @param {IconName} name @param {string} label @param {() => unknown} action */
export const iconButton = (name, label, action) =>
  button(icon(name), action, { class: 'quiet square', 'aria-label': label, title: label });

/** Fills `root` by `load`, or with its failure and a way to try again. @param {Element} root @param {() => Promise<unknown>} load */
export function loadInto(root, load) {
  /** @returns {Promise<unknown>} */
  const run = () => load().catch((error) =>
    fill(root, h('div', { class: 'empty stack' }, h('p', { role: 'alert' }, errorText(error)), h('p', null, button('Try again', run)))));
  run();
}

/** A control under its label. @param {string} label @param {Child} control @param {Child} [hint] */
export const field = (label, control, hint) =>
  h('div', { class: 'field' }, h('label', null, h('span', null, label), control), hint && h('small', null, hint));

/** A screen's top bar. @param {string} back where its arrow leads @param {Child[]} children */
export const bar = (back, ...children) => h('header', { class: 'bar' },
  h('a', { class: 'button quiet square back', href: back, 'aria-label': back === '#/' ? 'Inbox' : 'Back' }, icon('back')),
  children);

/**
 * A modal form. It stays open while `action` runs, and shows its failure. Gives whether it was done.
 * @param {{ title: string, body?: Child, confirm?: string, danger?: boolean, action?: () => unknown }} options
 * @returns {Promise<boolean>}
 */
export function dialog({ title, body, confirm, danger, action }) {
  const failure = h('p', { class: 'notice bad', role: 'alert' });
  const submit = h('button', { class: danger ? 'danger' : 'primary' }, confirm);
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = 'true';
    fill(failure);
    try {
      await action?.();
      self.close('done');
    } catch (error) {
      if (self.open) fill(failure, errorText(error));
      else report(error);
    }
    submit.ariaBusy = null;
  }
  const self = h('dialog', { 'aria-label': title },
    h('form', { class: 'stack', onsubmit }, h('h2', null, title), body, failure,
      h('div', { class: 'row end' }, button(confirm ? 'Cancel' : 'Close', () => { self.close(); }), confirm && submit)));
  document.body.append(self);
  self.showModal();
  return new Promise((resolve) => self.addEventListener('close', () => {
    self.remove();
    resolve(self.returnValue === 'done');
  }));
}

/** Moves the focus `step` places among `items`, and round. @param {Iterable<Element>} items @param {number} step */
export function moveFocus(items, step) {
  const all = /** @type {HTMLElement[]} */ ([...items]);
  const at = all.findIndex((item) => item === document.activeElement);
  all.at(at < 0 ? Math.min(step, 0) : (at + step) % all.length)?.focus();
}

/** A button that opens a list of actions. @param {string} label @param {() => MenuItem[]} items */
export function menu(label, items) {
  const list = h('div', { class: 'popup' });
  /** @param {boolean} open */
  function show(open) {
    opener.ariaExpanded = String(open);
    fill(list, open && items().map((item) => item && button(item.label, () => {
      opener.focus();
      show(false);
      return item.action();
    }, { class: item.danger ? 'quiet bad' : 'quiet' })));
    if (open) moveFocus(list.children, 1);
  }
  const opener = iconButton('more', label, () => show(!list.firstChild));
  opener.ariaExpanded = 'false';
  const self = h('div', { class: 'menu' }, opener, list);
  // Safari gives a pressed button no focus, which would close the list before the click.
  self.onmousedown = (event) => event.preventDefault();
  self.addEventListener('focusout', ({ relatedTarget }) => {
    if (!self.contains(/** @type {Node} */ (relatedTarget))) setTimeout(show, 0, false);
  });
  self.onkeydown = (event) => {
    if (event.key === 'Escape') opener.focus(), show(false);
    else if (event.key.startsWith('Arrow')) moveFocus(list.children, event.key === 'ArrowUp' ? -1 : 1);
    else return;
    event.preventDefault();
  };
  return self;
}
