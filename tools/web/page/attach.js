// The attachments of a draft: chosen, pasted or dropped.
/** @import { Upload } from './types.js' */
import { newKey } from './api.js';
import { fill, h, iconButton, report } from './dom.js';
import { addFiles, dropFiles, loadFiles, onFiles } from './drafts.js';

const SIZE_MAX = 32 << 20;

/** Ids sort as their files came. @param {File} file @param {number} at @returns {Promise<Upload>} */
const upload = (file, at) => new Promise((resolve, reject) => {
  const [reader, id] = [new FileReader(), `${Date.now()} ${1e6 + at} ${newKey()}`];
  reader.onload = () => resolve({ id, name: file.name, size: file.size, data: String(reader.result).replace(/^data:(.*,)?/, '') });
  reader.onerror = () => reject(new Error(`Cannot read ${file.name}. Attach a file, not a folder.`));
  reader.readAsDataURL(file);
});

/** @param {string} name the draft's @param {AbortSignal} signal */
export function attacher(name, signal) {
  /** @type {Upload[]} */
  let files = [];
  let work = Promise.resolve(files);

  /** Shows what is stored after `step`. @param {() => unknown} [step] */
  const change = (step) => (work = work.then(step).catch(report).then(async () => {
    const stored = await loadFiles(name);
    if (`${stored.map(({ id }) => id)}` === `${files.map(({ id }) => id)}`) return files;
    fill(chips, stored.map((file) => h('li', { class: 'row' }, h('span', { class: 'clip' }, file.name),
      iconButton('close', `Remove ${file.name}`, () => (opener.focus(), drop([file.id]))))));
    return (files = stored);
  }));

  /** @param {string[]} ids */
  const drop = (ids) => ids.length && change(() => dropFiles(name, ids));

  /** @param {File[]} given */
  const add = (given) => change(async () => {
    if ([...files, ...given].reduce((sum, { size }) => sum + size, 0) > SIZE_MAX)
      throw new Error('Attachments can have 32 MiB in all. Name the file in the prompt instead.');
    await addFiles(name, await Promise.all(given.map(upload)));
  });

  /** Text that is copied from a document comes with a picture of itself, which is not attached. @param {ClipboardEvent & DragEvent} event */
  function onfiles(event) {
    const data = event.clipboardData ?? event.dataTransfer;
    const isText = event.clipboardData?.getData('text/html') && data?.getData('text/plain');
    if (data?.files.length && !isText) event.preventDefault(), add([...data.files]);
  }

  const chips = h('ul', { class: 'chips', 'aria-label': 'Attachments' });
  const chooser = h('input', { type: 'file', multiple: true, hidden: true });
  chooser.onchange = () => (add([...chooser.files ?? []]), (chooser.value = ''));
  const opener = iconButton('attach', 'Attach files', () => chooser.click());
  const listeners = { onpaste: onfiles, ondrop: onfiles, ondragover: (/** @type {Event} */ event) => event.preventDefault() };
  onFiles(name, change, signal);
  change();
  return { chips, control: [opener, chooser], listeners, drop, all: () => work };
}
