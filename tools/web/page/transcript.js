// A session's blocks in a pane that follows their end, or keeps its place once the user scrolls up.
/** @import { Block, Child, Earlier } from './types.js' */
import { get, on } from './api.js';
import { blockView } from './blocks.js';
import { button, h, icon } from './dom.js';

const END_SLACK = 24; // pixels

/** @param {string} id @param {Child} footer what stands after the last block @param {AbortSignal} signal */
export function transcript(id, footer, signal) {
  /** @type {Map<string, ReturnType<typeof blockView>>} */
  let views = new Map();
  /** @type {number | undefined} */
  let earlier;
  let following = true;
  let lastTop = 0;

  const log = h('div', { role: 'log', 'aria-label': 'Transcript' });
  const more = button('Show earlier', loadEarlier, { class: 'quiet muted earlier', hidden: true });
  const column = h('div', { class: 'column' }, more, log, footer);
  const pane = h('div', { class: 'scroll', tabindex: 0, onscroll }, column);
  const latest = button([icon('down'), 'Latest'], toEnd, { class: 'latest', hidden: true });
  const atEnd = () => pane.scrollHeight - pane.scrollTop - pane.clientHeight < END_SLACK;

  function toEnd() {
    following = latest.hidden = true;
    pane.scrollTop = pane.scrollHeight;
    lastTop = pane.scrollTop;
  }

  // Growth also leaves the end, but only the user moves up.
  function onscroll() {
    following = latest.hidden = atEnd() || (following && pane.scrollTop >= lastTop);
    lastTop = pane.scrollTop;
    loadIfNearTop();
  }

  function loadIfNearTop() {
    if (earlier && pane.scrollTop < pane.clientHeight) more.click();
  }

  /** @param {Block} block */
  function put(block) {
    let view = views.get(block.key);
    if (!view) {
      views.set(block.key, (view = blockView(block, signal)));
      let before = log.lastElementChild;
      while (before && Number(before.getAttribute('data-seq')) > block.seq) before = before.previousElementSibling;
      log.insertBefore(view.element, before ? before.nextSibling : log.firstChild);
    }
    view.update(block);
    // Only the latest plan is shown in full.
    if (block.kind === 'plan') [...log.querySelectorAll('.is-plan [open]')].slice(0, -1).forEach((old) => old.removeAttribute('open'));
  }

  /** @param {number | undefined} cursor */
  function setEarlier(cursor) {
    earlier = cursor;
    more.hidden = !cursor;
    setTimeout(loadIfNearTop);
  }

  async function loadEarlier() {
    const asked = views;
    /** @type {Earlier} */
    const page = await get(`/api/sessions/${id}/blocks?before=${earlier}`, signal);
    if (asked !== views) return setEarlier(earlier);
    const anchor = log.firstElementChild ?? log;
    const { top } = anchor.getBoundingClientRect();
    // What the stream has sent is newer than what a page says of it.
    page.blocks.filter(({ key }) => !views.has(key)).forEach(put);
    setEarlier(page.earlier);
    pane.scrollBy(0, anchor.getBoundingClientRect().top - top);
  }

  on('blocks', (event) => {
    onscroll(); // the event of a scroll that has happened may be yet to come
    if (event.fresh) {
      views = new Map();
      log.replaceChildren();
    }
    event.blocks.forEach(put);
    if (event.fresh || event.earlier) setEarlier(event.earlier);
    if (event.fresh || following) toEnd();
  }, signal);

  // What is unfolded stays under the pointer.
  log.addEventListener('click', ({ target }) => {
    if (/** @type {Element} */ (target).closest('details:not([open]) > summary')) following = false;
  });
  const sizes = new ResizeObserver(() => (following || atEnd() ? toEnd() : (latest.hidden = false)));
  sizes.observe(column);
  sizes.observe(pane);
  signal.addEventListener('abort', () => sizes.disconnect());
  return { pane, latest, toEnd };
}
