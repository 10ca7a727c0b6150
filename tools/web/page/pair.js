// The screen of a browser that is not paired. It trades the code of a link for a token.
import { setToken, state } from './api.js';
import { fill, h } from './dom.js';

const TRY_COUNT = 20;

// It outlasts the screen, which is drawn again when an old token turns out to be revoked.
const problem = h('p', { class: 'notice bad', role: 'alert' });

/** Repeats the request while `troupe web` restarts, or limits tries after wrong codes. @param {string} code */
async function redeem(code) {
  const headers = { 'troupe-code': encodeURIComponent(code), ...(state.token && { authorization: `Bearer ${state.token}` }) };
  fill(problem);
  for (let left = TRY_COUNT; left > 0; left--) {
    const response = await fetch('/api/pair', { method: 'POST', headers }).catch(() => null);
    const { token, error } = (await response?.json().catch(() => null)) ?? {};
    if (token) return fill(problem), setToken(token);
    fill(problem, error ? `Not paired: ${error.replaceAll('`', '')}.` : 'Cannot reach troupe web. Check that it runs, and open the link again.');
    if (error && response?.status !== 429) break;
    await new Promise((resolve) => setTimeout(resolve, 500));
  }
  // A browser that is paired already can open its old link.
  if (state.token) setToken(state.token);
}

/** @param {HTMLElement} root @param {string[]} parts @param {AbortSignal} signal */
export default async function pair(root, [code], signal) {
  document.title = 'troupe';
  const pane = h('div', { class: 'column stack' });
  Object.assign(pane.style, { maxWidth: '420px', margin: 'auto' });
  fill(root, pane);
  if (code) {
    fill(pane, h('p', { class: 'empty', role: 'status' }, 'Pairing…'), problem);
    await redeem(code);
    if (signal.aborted) return;
  }

  const input = h('input', { class: 'grow', 'aria-label': 'Link or code', placeholder: 'Link or code', required: true, autocomplete: 'off', autocapitalize: 'off' });
  const button = h('button', { class: 'primary' }, 'Pair');
  const form = h('form', { class: 'row' }, input, button);
  form.onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    await redeem(input.value.replace(/.*#code=/, '').trim());
    button.disabled = false;
  };
  fill(pane,
    h('img', { src: 'icon.svg', alt: '', width: 36 }),
    h('h1', null, 'Pair this browser'),
    h('p', { class: 'muted' }, 'This browser is not paired. Run this where troupe runs, then open its link or paste it here.'),
    h('pre', { class: 'code' }, 'troupe web pair'),
    form, problem);
}
