// The builder's list of fields.

import {h, render} from './dom.js';
import {plural} from './format.js';
import {examplesOf} from './picks.js';

const kinds = {text: 'Text', number: 'Number', date: 'Date', link: 'Link', image: 'Image'};

// fieldList edits state.picks, and calls changed when it has. It calls propose if the user asks for suggestions.
export function fieldList(state, {changed, propose}) {
  const list = h('ul.picks'), help = h('div.help');

  function draw() {
    list.replaceChildren(...state.picks.map(pick => pickRow(pick, changed, () => remove(pick))));
  }

  function add(pick) {
    state.picks.push(pick);
    draw();
    const name = list.lastChild.querySelector('[name=field]');
    name.focus({preventScroll: true});
    name.select();
    changed();
  }

  function remove(pick) {
    state.picks = state.picks.filter(other => other !== pick);
    draw();
    changed();
  }

  function undoCorrections() {
    for (const pick of state.picks) pick.corrections = [];
    changed();
  }

  function drawHelp(mayPropose) {
    const page = state.trail.at(-1), corrected = examplesOf(state.picks, state.trail).length - 1;
    render(help,
      h('p.muted', state.picks.length > 0 ? 'Pick all values from the same item. Follow its link for those on its own page.' : 'Click a value in the page, and name it.'),
      corrected > 0 && h('p', `You have corrected ${plural(corrected, 'row')}. A correction must fit the examples above. `,
        h('button.quiet', {id: 'undo', onclick: undoCorrections}, 'Undo')),
      page && h('div.actions',
        h('button', {id: 'add-field', onclick: () => add({name: '', value: '', as: 'text', page, choices: {}})}, 'Type a value'),
        state.picks.length === 0 && mayPropose && h('button', {id: 'propose', onclick: propose}, 'Suggest fields')));
  }

  // showRemarks takes them as [field's name, remark].
  function showRemarks(remarks) {
    const byName = new Map(remarks);
    state.picks.forEach(({name}, i) => render(list.children[i].querySelector('.remark'), byName.get(name.trim())));
  }

  return {element: h('section.card', {'aria-label': 'Fields'}, h('div.head', h('h2', 'Fields')), list, help), draw, drawHelp, add, showRemarks};
}

// pickRow calls changed after it has edited the pick.
function pickRow(pick, changed, remove) {
  const edit = key => ({target}) => {
    pick[key] = target.value;
    if (key === 'value') pick.corrections = []; // they were for the old value
    changed();
  };
  const value = h('input', {name: 'value', value: pick.value, 'aria-label': 'Example value', spellcheck: 'false', autocomplete: 'off', oninput: edit('value')});
  const offered = Object.entries(kinds).filter(([kind]) => pick.choices[kind] || ['text', 'number', 'date'].includes(kind));
  function choose({target}) {
    // A value that the user has edited stays, unless the new kind reads something else.
    if (pick.choices[target.value] !== pick.choices[pick.as]) value.value = pick.value = pick.choices[target.value] || '';
    Object.assign(pick, {as: target.value, corrections: []});
    changed();
  }
  return h('li',
    h('input.name', {name: 'field', value: pick.name, 'aria-label': 'Field name', spellcheck: 'false', autocomplete: 'off', oninput: edit('name')}), value,
    h('select', {name: 'as', 'aria-label': 'Type', onchange: choose}, offered.map(([kind, label]) => h('option', {value: kind, selected: kind === pick.as}, label))),
    h('button.quiet', {type: 'button', 'aria-label': 'Remove this field', onclick: remove}, '✕'), h('small.remark'));
}
