// A text area for a spider, with line numbers and its mistakes.

import {h, render} from './dom.js';
import {inWords} from './forms.js';

// pause is how long typing must have ceased before onEdit is called.
const pause = 400;
const lineHeight = 20;

export function spiderEditor({placeholder, rows = 16, onEdit}) {
  const gutter = h('ol.gutter', {'aria-hidden': 'true'}), verdict = h('ul.verdict', {'aria-live': 'polite'});
  let mistakes = [], timer;
  const input = h('textarea', {
    name: 'spider', rows, wrap: 'off', required: true, placeholder, spellcheck: 'false', autocapitalize: 'off', 'aria-label': 'Spider, in YAML',
    onscroll: () => gutter.scrollTop = input.scrollTop,
    oninput() {
      numberLines();
      clearTimeout(timer);
      timer = setTimeout(onEdit, pause);
    },
  });

  function numberLines() {
    render(gutter, input.value.split('\n').map((_, i) => h('li', {class: mistakes.some(mistake => mistake.line === i + 1) && 'wrong'}, i + 1)));
    gutter.scrollTop = input.scrollTop;
  }

  function select({line, column}) {
    const lines = input.value.split('\n'), start = lines.slice(0, line - 1).reduce((sum, one) => sum + one.length + 1, 0);
    const characters = [...lines[line - 1] ?? ''];
    input.focus();
    input.setSelectionRange(start + characters.slice(0, column - 1).join('').length, start + characters.join('').length);
    input.scrollTop = (line - 5) * lineHeight;
  }

  function show(found, ...lines) {
    mistakes = found;
    input.removeAttribute('aria-invalid');
    numberLines();
    render(verdict, lines);
  }

  // showProblem lists a problem's mistakes by line, or else gives its message.
  function showProblem(problem) {
    if (!problem.mistakes) return show([], problem.status && h('li.bad', inWords(problem)));
    show(problem.mistakes, problem.mistakes.map(mistake => h('li',
      h('button.plain', {type: 'button', onclick: () => select(mistake)}, h('b.bad', `Line ${mistake.line}`), h('span', mistake.message)))));
  }

  function setText(text) {
    clearTimeout(timer);
    input.value = text;
    show([]);
  }

  numberLines();
  return {element: [h('div.editor', gutter, input), verdict], input, setText, showProblem, showValid: text => show([], text && h('li.good', text))};
}
