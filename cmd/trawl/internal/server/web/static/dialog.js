// The page's one dialog.

import {h} from './dom.js';
import {errorLine, onSubmit} from './forms.js';

const dialog = document.querySelector('dialog');

// ask shows a form. submit gets its values, and what it throws is shown in the form.
export function ask({title, body, verb, danger, submit, extra}) {
  const form = h('form', h('h2', title), body, errorLine(), h('div.actions', extra,
    h('button', {type: 'button', onclick: closeDialog}, submit ? 'Cancel' : 'Close'),
    submit && h('button', {class: danger ? 'danger' : 'primary', type: 'submit'}, verb)));
  onSubmit(form, async (values, button) => {
    await submit(values, button);
    // During a slow call, the user may have closed this form and opened another.
    if (form.isConnected) closeDialog();
  });
  dialog.ariaLabel = title;
  dialog.replaceChildren(form);
  dialog.showModal();
}

export const tell = (title, body) => ask({title, body});

// closeDialog also removes the content, which may be a session's data.
export function closeDialog() {
  dialog.close();
  dialog.replaceChildren();
  dialog.ariaLabel = null;
}
