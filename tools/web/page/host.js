// The host's screen: its actors, their restarts, and any trouble.
/** @import { Host } from './types.js' */
import { get, post } from './api.js';
import { bar, button, errorText, fill, h } from './dom.js';
import { count } from './format.js';

const REFRESH_MS = 1000;

/** @param {Host} host */
function describe({ running, actors, troubles, version, home }) {
  const restarts = actors.reduce((sum, actor) => sum + (actor.restarts ?? 0), 0);
  const troubled = new Set(troubles.map(({ name }) => name));
  /** @param {'th' | 'td'} tag @param {import('./types.js').Child[]} cells */
  const row = (tag, ...cells) => h('tr', null, cells.map((cell) => h(tag, null, cell)));
  if (!running) {
    return h('div', { class: 'empty stack' }, h('h2', null, 'The host is not running'),
      h('p', null, 'Your sessions are kept, and go on after ', h('code', null, 'troupe up'), '.'),
      h('p', null, button('Start the host', () => post('/api/host/up'), { class: 'primary changes' })));
  }
  return [
    h('div', null,
      h('h2', { class: 'row' }, h('span', { class: `dot ${troubled.size ? 'bad' : 'good'}` }),
        troubled.size ? count(troubles.length, 'trouble') : 'No troubles'),
      h('p', { class: 'muted' }, `${count(actors.length, 'actor')} · ${count(restarts, 'restart')}`)),
    troubles.map(({ name, trouble }) => h('p', { class: 'notice bad' }, h('b', null, name), `: ${trouble}`)),
    troubled.size > 0 && h('small', null, 'The logs are in ', h('code', null, `${home}/logs`), '. ',
      h('code', null, 'troupe doctor'), ' looks for the cause.'),
    h('table', { class: 'actors' }, h('thead', null, row('th', 'Actor', 'State', 'Restarts', 'Turns', 'PID')),
      h('tbody', null, actors.map(({ name, pid, restarts, turns }) => row('td', name,
        troubled.has(name) ? h('span', { class: 'bad' }, 'trouble') : h('span', { class: 'good' }, 'ok'),
        h('span', { class: restarts ? 'warn' : 'muted' }, `${restarts ?? '?'}`), `${turns ?? ''}`, `${pid ?? 'remote'}`)))),
    h('small', null, `troupe ${version} in `, h('code', null, home)),
  ];
}

/** @param {HTMLElement} root @param {string[]} parts @param {AbortSignal} signal */
export default async function (root, parts, signal) {
  const body = h('div', { class: 'column stack' });
  fill(root, bar('#/', h('h1', null, 'Host')), h('div', { class: 'scroll' }, body));
  // It is drawn again only when it has changed, which keeps the focus and a selection.
  for (let shown = ''; !signal.aborted; await new Promise((resolve) => setTimeout(resolve, REFRESH_MS))) {
    if (document.hidden && shown) continue;
    const host = await get('/api/host', signal).catch(errorText);
    if (JSON.stringify(host) === shown) continue;
    shown = JSON.stringify(host);
    fill(body, typeof host === 'string' ? h('p', { class: 'notice bad' }, host) : describe(host));
  }
}
