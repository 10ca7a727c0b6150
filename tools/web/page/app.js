// The frame: which screen an address shows, the banner of a lost connection, and the keys.
/** @import { Screen } from './types.js' */
import { on, reopen, state } from './api.js';
import { button, dialog, fill, h, icon, moveFocus, toasts } from './dom.js';
import host from './host.js';
import inbox from './inbox.js';
import newSession from './new.js';
import pair from './pair.js';
import review from './review.js';
import session from './session.js';
import race from './try.js';

/** A pattern's groups are its screen's `parts`. @type {[RegExp, Screen][]} */
const ROUTES = [
  [/^#\/new$/, newSession],
  [/^#\/host$/, host],
  [/^#\/session\/([\w.-]+)\/review$/, review],
  [/^#\/session\/([\w.-]+)(?:\/request\/([\w.:%-]+))?$/, session],
  [/^#\/try\/([\w.:-]+)$/, race],
];

const banner = h('div', { class: 'banner', role: 'status' });
const panes = h('div', { class: 'panes' });
const side = h('nav', { class: 'side', 'aria-label': 'Sessions' });
let main = h('main');
let shown = new AbortController();
/** @type {AbortController | null} */
let listed = null;

/** @param {Element} within @param {string} selector @returns {HTMLElement | null} */
const find = (within, selector) => within.querySelector(selector);

function showInbox() {
  const list = h('div', { class: 'inbox' });
  fill(panes, fill(side, h('header', { class: 'bar' },
    h('a', { class: 'brand grow', href: '#/' }, h('img', { src: 'icon.svg', alt: '' }), 'troupe'),
    button(icon('keys'), showKeys, { class: 'quiet square keys', 'aria-label': 'Keys', title: 'Keys (?)' }),
    h('a', { class: 'button quiet square', href: '#/host', 'aria-label': 'Host', title: 'Host' }, icon('host')),
    h('a', { class: 'button changes', href: '#/new' }, icon('plus'), 'New session')), list));
  listed = new AbortController();
  inbox(list, [], listed.signal);
}

/** What scrolls gets the focus, unless the screen has put it elsewhere. @param {Screen} screen @param {string[]} parts */
function show(screen, parts) {
  main = panes.appendChild(h('main', { tabindex: -1 }));
  screen(main, parts, shown.signal);
  if (!main.contains(document.activeElement)) (find(main, '.scroll[tabindex]') ?? main).focus();
}

function route() {
  shown.abort();
  shown = new AbortController();
  main.remove();
  for (const open of document.querySelectorAll('dialog')) open.close();

  const code = location.hash.match(/^#code=(.*)/)?.[1];
  if (code) history.replaceState(null, '', '#/');
  if (code || !state.token) {
    listed?.abort();
    listed = null;
    fill(panes);
    fill(banner);
    return show(pair, code ? [code] : []);
  }
  if (!listed) showInbox();
  for (const [pattern, screen] of ROUTES) {
    const parts = location.hash.match(pattern)?.slice(1).filter(Boolean);
    if (parts) return show(screen, parts);
  }
  find(side, '[aria-current]')?.focus(); // back in the inbox, at the session that was open
}

/** @param {string} href */
const go = (href) => () => (location.hash = href);

/** Moves through the inbox, from the session that is open. @param {number} step */
const walk = (step) => () => {
  if (!side.contains(document.activeElement)) find(side, '[aria-current]')?.focus();
  moveFocus([...side.querySelectorAll('.entry')].filter((entry) => !entry.closest('[hidden]')), step);
};

/** In a narrow window, a screen covers the inbox. */
function search() {
  const focus = () => side.querySelector('input')?.focus();
  if (side.offsetWidth) return focus();
  addEventListener('hashchange', focus, { once: true });
  location.hash = '#/';
}

const BOX_KEYS = {
  'Enter': ['Send a prompt, or steer'],
  'Alt+Enter': ['Queue it for after this turn'],
  'Shift+Enter': ['New line'],
  'Esc': ['Leave a text box'],
};

/** @returns {unknown} */
const showKeys = () => dialog({
  title: 'Keys',
  body: Object.entries({ ...KEYS, ...BOX_KEYS }).map(([key, [what]]) =>
    h('div', { class: 'row' }, h('span', { class: 'grow' }, what), h('kbd', null, key))),
});

/** @type {Record<string, [string, () => unknown]>} */
const KEYS = {
  j: ['Next session', walk(1)],
  k: ['Previous session', walk(-1)],
  '/': ['Search', search],
  i: ['Inbox', go('#/')],
  n: ['New session', go('#/new')],
  p: ['Write a prompt', () => [...main.querySelectorAll('textarea')].pop()?.focus()],
  '?': ['These keys', showKeys],
};

addEventListener('keydown', (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.closest('dialog[open]')) return;
  if (target.matches('input, textarea, select')) {
    if (event.key === 'Escape') target.blur();
  } else if (KEYS[event.key]) {
    event.preventDefault();
    KEYS[event.key][1]();
  }
});

on('hello', () => {
  document.body.classList.toggle('read-only', state.readOnly);
  fill(banner);
});
on('host', ({ up }) => fill(banner, !up && 'The host is down. Reconnecting… If this lasts, run troupe status.'));
on('lost', (why) => fill(banner, why ?? 'Reconnecting… If this lasts, check that troupe web runs. Your drafts are kept.'));
on('token', route);
addEventListener('hashchange', route);
document.body.append(banner, panes, toasts);
route();
reopen();
