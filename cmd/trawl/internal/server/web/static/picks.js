// The values that the user has picked, and the examples for the learner that they make.
//
// A pick is {name, value, as, page, element, choices, corrections}. page and element say where it
// was clicked, and choices has what each "as" would read there. corrections are for other items.

import {textOf} from './frame.js';

const amount = /^(\p{Sc}\s?\d[\d.,]*|\d[\d.,]*\s?[\p{Sc}元円]|(0|[1-9]\d{0,3})(\.\d+)?)$/u;
const asName = text => text.trim().toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '_').replace(/^_|_$/g, '');

// pickFrom takes the clicked node and its ancestors. It returns nothing if there is no value in it.
export function pickFrom(path, page, others) {
  const [node] = path, text = textOf(node) || node.attrs?.alt || node.attrs?.title;
  const choices = {text, number: text, date: text, link: path.find(one => one.tag === 'a')?.url, image: node.tag === 'img' && node.url};
  const as = choices.image ? 'image' : !text ? 'link' : amount.test(text) ? 'number' : 'text';
  if (!choices[as] || ['html', 'body'].includes(node.tag)) return undefined;
  return {name: unusedName(suggestName(path, as), others), value: choices[as], as, page, element: node.index, choices};
}

// suggestName uses the label before the value, or else the markup.
function suggestName(path, as) {
  if (as === 'image' || as === 'link') return as;
  const [node, parent] = path, siblings = parent?.children.filter(child => child.tag) ?? [], before = siblings[siblings.indexOf(node) - 1];
  const label = ['dt', 'th'].includes(before?.tag) && asName(textOf(before));
  if (label && label.length <= 24) return label;
  if (path.slice(0, 3).some(one => /^h[1-6]$/.test(one.tag))) return 'name';
  return node.attrs?.class?.split(/[\s_-]+/).findLast(word => /^[a-z]{4,}$/.test(word)) ?? 'value';
}

function unusedName(name, picks) {
  let unused = name;
  for (let n = 2; picks.some(pick => pick.name === unused); n++) unused = `${name}_${n}`;
  return unused;
}

// picksOf makes picks of the first item that the learner has proposed.
export const picksOf = ({url, data}) => Object.entries(data).filter(([, value]) => ['string', 'number'].includes(typeof value)).map(([name, value]) =>
  ({name, value: String(value), as: typeof value === 'number' ? 'number' : 'text', page: url, choices: {}}));

const asValue = (pick, text) => ({field: pick.name.trim(), value: text || null, as: text && ['number', 'date'].includes(pick.as) ? pick.as : undefined});

const clickOf = ({page, element}) => element && {page, element};

export const isComplete = pick => pick.name.trim() !== '' && pick.value.trim() !== '';

// examplesOf returns the picked item, and then the rows that the user has corrected. An item that
// was picked on several pages is given with the first of them in trail, since that leads to the others.
export function examplesOf(picks, trail) {
  const complete = picks.filter(isComplete), pages = complete.map(pick => pick.page);
  const examples = [{url: trail.find(url => pages.includes(url)) ?? pages[0], values: complete.map(pick => ({...asValue(pick, pick.value), ...clickOf(pick)}))}];
  const rows = Map.groupBy(complete.flatMap(pick => (pick.corrections ?? []).map(correction => ({...correction, pick}))), ({row}) => row);
  for (const corrections of rows.values()) examples.push({url: corrections[0].url, values: corrections.map(({pick, text}) => asValue(pick, text))});
  return examples;
}

// correct records the text that the user wants in a field of a sample item.
export function correct(picks, items, item, name, text) {
  const squeeze = value => String(value ?? '').replace(/\s/g, '');
  const texts = picks.filter(pick => pick.as === 'text'), edited = picks.find(pick => pick.name.trim() === name);
  if (texts.length > 0 && texts.every(pick => squeeze(item.data[pick.name.trim()]) === squeeze(pick.value))) { // it is the picked item
    edited.value = text;
    return;
  }
  const onPage = items.filter(other => other.url === item.url), row = `${item.url} ${onPage.indexOf(item)}`;
  // One of several rows on a page is known by its other values.
  for (const pick of onPage.length > 1 ? picks : [edited]) {
    const wanted = pick === edited ? text : String(item.data[pick.name.trim()] ?? '');
    pick.corrections = [...(pick.corrections ?? []).filter(correction => correction.row !== row), {row, url: item.url, text: wanted}];
  }
}
