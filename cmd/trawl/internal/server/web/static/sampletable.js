// The builder's table of sample items.

import {h, render} from './dom.js';
import {plural, valueText} from './format.js';
import {dataColumns, nothing, table, valueCell} from './parts.js';

const shownRows = 50;

// sampleTable calls onCorrect with the items, one of them, a field's name and the text that it should have.
export function sampleTable(onCorrect) {
  const summary = h('span.muted', {role: 'status'}), body = h('div.results');

  function editableCell(items, editable) {
    return (item, name) => {
      const value = item.data[name], text = value === null ? '' : valueText(value);
      if (!editable.includes(name) || Array.isArray(value)) return valueCell(value);
      return h('input', {
        value: text, size: Math.min(Math.max(text.length, 4), 36), placeholder: 'null', 'aria-label': `${name} of item ${items.indexOf(item) + 1}`, spellcheck: 'false',
        onchange: ({target}) => onCorrect(items, item, name, target.value.trim()),
      });
    };
  }

  // show replaces the table, since an input does not follow its attribute once it has been edited.
  // editable names the fields that can be corrected.
  function show({items, pages}, notes, editable = []) {
    const columns = dataColumns(items, editableCell(items, editable));
    body.replaceChildren();
    render(body, notes, items.length === 0 ? nothing('These pages give no items.') : table(columns, items.slice(0, shownRows), 'samples'));
    render(summary, `${plural(items.length, 'item')} from ${plural(pages, 'page')}`, editable.length > 0 && items.length > 0 && ' · edit a wrong value to correct the spider');
    body.ariaBusy = false;
  }

  function clear(text) {
    render(body, nothing(text));
    render(summary);
    body.ariaBusy = false;
  }

  function wait() {
    body.ariaBusy = true;
    render(summary, 'Reading pages…');
  }

  return {element: h('section.card', {'aria-label': 'Sample items'}, h('div.head', h('h2', 'Sample items'), summary), body), show, clear, wait};
}
