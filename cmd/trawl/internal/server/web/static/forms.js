// Inputs, and how a form is sent and shows its errors.

import {h, render} from './dom.js';
import {sentence} from './format.js';

export const field = (name, label, placeholder, value, note) =>
  h('label', label, h('input', {name, placeholder, value, autocomplete: 'off', spellcheck: 'false'}), note && h('small', note));

export const checkbox = (name, label, checked, value) => h('label.check', h('input', {type: 'checkbox', name, checked, value}), label);

export const errorLine = text => h('p.error', {role: 'alert'}, text);

// inWords gives a problem without the API's name for its field, and with a label in its place.
export function inWords(problem, label) {
  const prefix = `${problem.field}: `;
  if (!problem.message.startsWith(prefix)) return sentence(problem.message);
  const text = problem.message.slice(prefix.length);
  return sentence(label ? `${label}: ${text}` : text);
}

// showError shows a problem's view, if it has one, or else its message. No problem clears the line.
export function showError(line, problem, label) {
  line.classList.toggle('unreachable', Boolean(problem && 'detail' in problem && !problem.status));
  render(line, problem && (problem.view ?? inWords(problem, label)));
}

// serverIsBack corrects each error that says that it cannot be reached.
export function serverIsBack() {
  for (const line of document.querySelectorAll('.error.unreachable')) {
    line.classList.remove('unreachable');
    render(line, 'The connection failed, and works again now. Try once more.');
  }
}

// onSubmit sends a form once at a time, and marks the input that a problem names.
export function onSubmit(form, submit) {
  let sending = false;
  form.onsubmit = async event => {
    event.preventDefault();
    if (sending) return;
    const line = form.querySelector('.error');
    showError(line);
    for (const input of form.elements) input.removeAttribute('aria-invalid');
    form.ariaBusy = sending = true;
    try {
      await submit(Object.fromEntries(new FormData(form)), event.submitter?.value);
    } catch (problem) {
      const input = inputFor(form, problem.field);
      showError(line, problem, input?.closest('label:not(.check)')?.firstChild.textContent);
      input?.setAttribute('aria-invalid', 'true');
      input?.closest('details')?.setAttribute('open', '');
      input?.focus();
    }
    form.ariaBusy = sending = false;
  };
}

function inputFor(form, field = '') {
  const name = field.replace(/^limits\.|\[.*/, '');
  return [...form.elements].find(input => name && input.name === name);
}
