// The inbox: sessions by what they need of their user, search, and the count in the tab's title.
/** @import { Child, Group, Hit, Row, Screen, Slice } from './types.js' */
import { get, on, state } from './api.js';
import { button, errorText, fill, h, icon, moveFocus, report } from './dom.js';
import { age, baseName, cost, count, visible } from './format.js';

/** Each group's heading, and how many rows it shows at first. @type {[Group, string, number][]} */
const GROUPS = [
  ['needs', 'Needs you', 100],
  ['review', 'Ready for review', 10],
  ['failed', 'Failed', 10],
  ['running', 'Running', 25],
  ['idle', 'Idle', 25],
];
const MORE = 50;
const HITS = 20;
const TYPING_MS = 120;
const AGE_MS = 20000;

/** Sets a list's children, and moves only those out of place, so that focus and clicks survive.
 * @param {Element} list @param {Element[]} items */
function arrange(list, items) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const kept = new Set(items);
  for (const child of [...list.children]) if (!kept.has(child)) child.remove();
  items.forEach((item, at) => list.children[at] === item || list.insertBefore(item, list.children[at] ?? null));
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
}

/** @param {{ id: string, name: string | null, title: string | null }} session */
const heading = ({ id, name, title }) => h('span', { class: 'what clip' },
  h('b', null, name || title || id), ' ', name && title);

/** What a row says under its name. @param {Row} row @returns {Child[]} */
function details({ group, requests: [request, ...others], changes, check, note, state: word, tasks, race, model, agent }) {
  if (request) {
    return [h('span', { class: 'warn' }, request.kind === 'question' ? 'Question' : 'Permission'),
      h('span', { class: 'clip' }, visible(request.summary)), others.length > 0 && h('span', null, `+${others.length}`)];
  }
  return [
    word !== group && h('span', { class: 'word' }, word),
    group !== 'idle' && changes?.files && h('span', null, count(changes.files, 'file'), ' ',
      h('span', { class: 'good' }, `+${changes.added}`), ' ', h('span', { class: 'bad' }, `−${changes.removed}`)),
    group !== 'idle' && check && h('span', { class: check === 'passed' ? 'good' : 'bad' }, `check ${check}`),
    tasks && h('span', null, count(tasks, 'task')),
    (note || race) && h('span', { class: 'clip' }, note ?? baseName(agent ?? model ?? '')),
  ];
}

/** @param {string} folder @param {number} time @param {number | null} [dollars] */
const figures = (folder, time, dollars = null) => [
  h('span', { class: 'folder clip', title: folder }, baseName(folder)),
  h('span', { class: 'cost' }, cost(dollars)),
  h('time', { 'data-time': time, onpointerenter: ({ target }) => (target.title = new Date(time).toLocaleString()) }, age(time)),
];

/** @param {Row} row */
const rowContent = (row) => [h('span', { class: `dot ${row.status === 'paused' ? 'idle' : row.group}` }), heading(row),
  h('span', { class: 'details' }, details(row)), figures(row.folder, row.updated, row.cost)];

/** @param {string} id @param {Child} [content] */
const item = (id, content) => h('li', null, h('a', { class: 'entry', href: `#/session/${id}` }, content));

/** @param {string} text @param {string[]} words */
function marked(text, words) {
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|')})`, 'i');
  return text.split(pattern).map((part, at) => (at % 2 ? h('mark', null, part) : part));
}

/**
 * The groups. The stream has the latest rows of each and all that change; the rest are fetched.
 * @param {AbortSignal} signal @param {() => void} onDraw
 */
function groups(signal, onDraw) {
  const root = h('div');
  const empty = h('p', { class: 'empty' }, 'No sessions yet. ',
    h('span', { class: 'changes' }, h('a', { href: '#/new' }, 'Start one'), ', or run ', h('code', null, 'troupe'), ' in a terminal.'));
  /** @type {Map<string, { row: Row, rank: number, node: HTMLElement }>} */
  let drawn = new Map();
  /** @type {Map<string, HTMLElement>} */
  const tries = new Map();
  const deleted = new Set();
  let round = new AbortController();

  const sections = GROUPS.map(([group, title, want]) => {
    const [total, list] = [h('span', { class: 'total' }), h('ul')];
    const more = button('Show more', () => {
      self.want += MORE;
      draw();
      return extend(self, self.older);
    }, { class: 'quiet more' });
    const node = h('section', { 'aria-label': title }, h('h2', null, title, ' ', total), list, more);
    const self = { group, want, total, list, more, node, next: 0, older: /** @type {Row[]} */ ([]) };
    return self;
  });

  /** @param {Row[]} older */
  const known = (older) => [...new Map([...older.filter(({ id }) => !deleted.has(id)), ...state.rows.values()]
    .map((row) => [row.id, row])).values()];

  /** Fetches until a section has what it wants. @param {typeof sections[0]} section @param {Row[]} older */
  async function extend(section, older) {
    const { group } = section;
    const mine = round.signal;
    const { next: from } = section;
    while (section.next && known(older).filter((row) => row.group === group).length < section.want) {
      /** @type {Slice<Row>} */
      const { items, next } = await get(`/api/sessions?group=${group}&before=${section.next}`, mine);
      older = [...older, ...items];
      section.next = next;
    }
    section.older = older;
    if (section.next !== from) draw();
  }

  /** A session at work keeps its place, however often it changes. @param {Row} row */
  function entryOf(row) {
    const old = drawn.get(row.id);
    if (old?.row.revision === row.revision) return old;
    const node = old?.node ?? item(row.id);
    fill(node.children[0], rowContent(row));
    const stays = old?.row.group === row.group && row.status !== 'idle';
    return { row, node, rank: stays ? old.rank : row.revision };
  }

  /** The entries of one try stand together, over a link to it. @param {ReturnType<entryOf>[]} entries */
  function nodesOf(entries) {
    const place = (/** @type {Row} */ { name }) => Number(name?.match(/\d+$/) ?? 0);
    return entries.flatMap(({ row: { race }, node }) => {
      if (!race) return node;
      const rivals = entries.filter(({ row }) => row.race === race);
      if (rivals[0].node !== node) return [];
      const key = rivals[0].row.group + race;
      const link = tries.get(key) ?? h('li', null, h('a', { class: 'try', href: `#/try/${race}` }, icon('branch'), 'Compare side by side'));
      tries.set(key, link);
      rivals.sort((a, b) => place(a.row) - place(b.row));
      return [...rivals.map((rival) => rival.node), link];
    });
  }

  function draw() {
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    drawn = new Map(known(sections.flatMap(({ older }) => older)).map((row) => [row.id, entryOf(row)]));
    const all = [...drawn.values()].sort((a, b) => b.rank - a.rank);
    const shown = sections.filter(({ group, want, next, total, list, more }) => {
      const entries = all.filter(({ row }) => row.group === group);
      const figure = entries.length ? `${entries.length}${next ? '+' : ''}` : '';
      if (group === 'needs') document.title = figure ? `(${figure}) troupe` : 'troupe';
      fill(total, figure);
      arrange(list, nodesOf(entries.slice(0, want)));
      more.hidden = !next && entries.length <= want;
      return entries.length;
    });
    arrange(root, all.length ? shown.map(({ node }) => node) : [empty]);
    if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
    onDraw();
  }

  /** Older rows may have changed while there was no stream. They stay until they have been fetched again. */
  function startOver() {
    round.abort();
    round = new AbortController();
    for (const section of sections) section.next = state.next?.[section.group] ?? 0;
    for (const section of sections) extend(section, []).catch(report);
    draw();
  }

  on('rows', (event) => {
    for (const id of event.deleted) deleted.add(id);
    if (event.whole) return startOver();
    draw();
    for (const section of sections) if (section.next && !section.list.firstChild) extend(section, section.older).catch(report);
  }, signal);
  if (state.next) startOver();
  signal.addEventListener('abort', () => round.abort());
  return { root, rows: () => [...drawn.values()].map(({ row }) => row) };
}

/**
 * Fills `root` with the rows that have the words, and then with the sessions that have said them.
 * @param {HTMLElement} root @param {string} typed @param {Row[]} rows @param {AbortSignal} signal
 */
function search(root, typed, rows, signal) {
  const words = typed.toLowerCase().split(/\s+/);
  const near = rows.filter(({ name, title, folder, branch }) => {
    const text = [name, title, baseName(folder), branch].join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  }).slice(0, MORE);
  const found = new Set(near.map(({ id }) => id));
  const list = h('ul', null, near.map((row) => item(row.id, rowContent(row))));
  const status = h('p', { class: 'empty', role: 'status' });
  const more = button('Show more', fetchHits, { class: 'quiet more', hidden: true });
  let before = 0;

  async function fetchHits() {
    const enough = found.size + HITS;
    fill(status, 'Searching…');
    try {
      do {
        /** @type {Slice<Hit>} */
        const { items, next } = await get(`/api/search?${new URLSearchParams({ q: typed, before: String(before) })}`, signal);
        for (const hit of items.filter(({ id }) => !found.has(id))) {
          found.add(hit.id);
          list.append(item(hit.id, [h('span', { class: `dot ${state.rows.get(hit.id)?.group ?? 'idle'}` }), heading(hit),
            h('span', { class: 'details excerpt' }, marked(hit.text ?? '', words)), figures(hit.folder, hit.time)]));
        }
        before = next;
      } while (before && found.size < enough);
      fill(status, !found.size && 'No session has all of these words. Try fewer.');
    } catch (error) {
      fill(status, errorText(error));
    }
    more.hidden = !before;
  }

  fill(root, h('section', { 'aria-label': 'Results' }, h('h2', null, 'Results'), list, more, status));
  setTimeout(() => signal.aborted || fetchHits(), TYPING_MS);
}

/** @type {Screen} */
export default function inbox(root, _parts, signal) {
  function markCurrent() {
    for (const link of root.querySelectorAll('a')) {
      link.ariaCurrent = `${location.hash}/`.startsWith(`${link.hash}/`) ? 'page' : null;
    }
  }
  const list = groups(signal, markCurrent);
  const results = h('div');
  let searching = new AbortController();

  function oninput() {
    const typed = box.value.trim();
    searching.abort();
    searching = new AbortController();
    list.root.hidden = Boolean(typed);
    if (typed) search(results, typed, list.rows(), searching.signal);
    else fill(results);
  }
  const box = h('input', { type: 'search', placeholder: 'Search', 'aria-label': 'Search', maxlength: 200, oninput });

  root.onkeydown = (event) => {
    const links = [...(list.root.hidden ? results : list.root).querySelectorAll('a')];
    if (event.key === 'ArrowDown' || event.key === 'ArrowUp') moveFocus([box, ...links], event.key === 'ArrowUp' ? -1 : 1);
    else if (event.key === 'Enter' && event.target === box) results.querySelector('a')?.focus();
    else if (event.key === 'Escape' && box.value) (box.value = ''), oninput();
    else return;
    event.preventDefault();
  };

  const ticking = setInterval(() => {
    for (const time of root.querySelectorAll('time')) fill(time, age(Number(time.dataset.time)));
  }, AGE_MS);
  addEventListener('hashchange', markCurrent, { signal });
  signal.addEventListener('abort', () => {
    clearInterval(ticking);
    searching.abort();
    document.title = 'troupe';
  });
  fill(root, h('div', { class: 'search', role: 'search' }, icon('search'), box), list.root, results);
}
