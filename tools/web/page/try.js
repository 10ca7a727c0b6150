// The entries of one `troupe try`, side by side.
/** @import { Screen } from './types.js' */
import { get } from './api.js';
import { bar, fill, h, loadInto } from './dom.js';
import { count, titleOf } from './format.js';
import { counts, filesView, mergeButton, standingView, watchWork } from './work.js';

/** @param {string} id @param {AbortSignal} signal @param {HTMLElement} task takes the prompt that all share */
function entry(id, signal, task) {
  const work = watchWork(id, signal, () => {
    for (const part of [standing, merge, files]) part.draw();
    if (!work.standing) return;
    const { row, rounds, time, spent } = work.standing;
    const { changes } = row;
    const facts = { Changes: changes && [count(changes.files, 'file'), ' ', counts(changes)], Rounds: rounds && `${rounds}`, Time: time, Cost: spent };
    view.ariaLabel = `${row.agent ?? row.model} ${titleOf(row)}`;
    fill(task, row.title);
    fill(head, h('div', { class: 'row' }, h('h2', { class: 'grow clip' }, row.agent ?? row.model), h('span', { class: `badge ${row.group}` }, row.state)),
      h('dl', null, Object.entries(facts).map(([name, value]) => h('div', null, h('dt', null, name), h('dd', null, value || '–')))));
    fill(link, row.name ?? id);
  });
  const [standing, merge, files] = [standingView(work), mergeButton(work), filesView(work)];
  const [head, link] = [h('div'), h('a', { class: 'grow clip', href: `#/session/${id}` })];
  const view = h('section', { class: 'stack' }, head,
    h('div', { class: 'row' }, link, h('a', { class: 'button', href: `#/session/${id}/review` }, 'Review'), merge.view), standing.view, files.list);
  return view;
}

/** @type {Screen} */
export default function race(root, [mark], signal) {
  const [task, list] = [h('span'), h('div', { class: 'entries scroll' })];
  fill(root, bar('#/', h('h1', { class: 'clip' }, 'Try: ', task)), list);
  loadInto(list, () => get(`/api/tries/${mark}`, signal).then(
    ({ entries }) => fill(list, entries.map((/** @type {string} */ id) => entry(id, signal, task)))));
}
