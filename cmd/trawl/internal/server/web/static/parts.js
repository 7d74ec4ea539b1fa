// The small parts that several views show.

import {h} from './dom.js';
import {jobLink, number, plural, tried, valueText} from './format.js';

export const badge = state => h('span.badge', {class: state}, state);

export function progress(job) {
  const c = job.counts, all = tried(c) + c.active + c.queued;
  return h('div.bar', {role: 'img', class: job.state, 'aria-label': `${number(tried(c))} of ${plural(all, 'page')} tried; ${job.state}`},
    ['done', 'missing', 'failed'].map(part => h('i', {class: part, style: `width: ${c[part] ? Math.max(0.8, 100 * c[part] / all) : 0}%`})));
}

export const tile = (label, value, note, tone) =>
  h('div.tile', {class: tone, 'data-tile': label}, h('span', label), h('strong', value), h('small', note || '\u00a0'));

export const card = (title, aside, ...body) =>
  h('section.card', {'aria-label': title}, h('div.head', h('h2', title), h('span.muted', aside)), body);

export const nothing = text => h('p.nothing', text);

// link makes a crawled URL a link only if following it can run nothing here.
export function link(url, text = readable(url)) {
  return /^https?:\/\//i.test(url) ? h('a.url', {href: url, title: url, target: '_blank', rel: 'noopener noreferrer'}, text) : h('span.url', url);
}

// readable shows the letters of other scripts that a URL holds as escapes.
function readable(url) {
  return url.replace(/(%[89A-F][0-9A-F])+/gi, escaped => {
    try {
      const text = decodeURIComponent(escaped);
      return /^[\p{L}\p{N}]+$/u.test(text) ? text : escaped;
    } catch {
      return escaped;
    }
  });
}

// table takes columns as [heading, cell(row), class].
export function table(columns, rows, kind) {
  return h('div.scroll', h('table', {class: kind},
    h('thead', h('tr', columns.map(([heading, , kind]) => h('th', {class: kind, scope: 'col'}, heading)))),
    h('tbody', rows.map(row => h('tr', columns.map(([heading, cell, kind]) => h('td', {class: kind, 'data-label': heading}, cell(row))))))));
}

const maxColumns = 30;

// dataColumns has a column for each field that any of the items has.
export function dataColumns(items, cell = (item, name) => valueCell(item.data[name])) {
  const names = [...new Set(items.flatMap(item => Object.keys(item.data)))].slice(0, maxColumns);
  return names.map(name => [name, item => Object.hasOwn(item.data, name) && cell(item, name), 'data']);
}

export function valueCell(value) {
  const text = valueText(value).slice(0, 400);
  return h('span', {class: value === null && 'faint', title: text.length > 40 && text}, text);
}

// tabList takes the tabs' labels by name. The arrow keys move between the tabs.
export function tabList(labels, selected, choose) {
  const onkeydown = ({key, target}) => {
    const next = {ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling}[key];
    next?.focus();
    next?.click();
  };
  return h('div.tabs', {role: 'tablist', onkeydown}, Object.entries(labels).map(([name, label]) =>
    h('button', {id: `tab-${name}`, type: 'button', role: 'tab', 'aria-selected': String(name === selected), onclick: () => choose(name)}, label)));
}

// chips takes choices as [value, label, count].
export const chips = (choices, selected, choose) => h('div.chips', choices.map(([value, label, count]) =>
  h('button', {type: 'button', value, 'aria-pressed': String(value === selected), onclick: () => choose(value)},
    label, count !== undefined && h('span.muted', ` ${number(count)}`))));

export const changeSigns = {added: '+', changed: '~', removed: '−'};

// changeCount is one kind's count, which is grey if it is 0. In a column, a 0 needs no sign.
export const changeCount = (changes, kind, signedZero = true) =>
  h('span', {class: changes[kind] ? kind : 'faint', title: `${number(changes[kind])} ${kind}`}, (signedZero || changes[kind] > 0) && changeSigns[kind], number(changes[kind]));

export const changeCounts = changes => h('span.counts', Object.keys(changeSigns).map(kind => changeCount(changes, kind)));

// jobHeading leads back from a part of a job, such as its spider.
export const jobHeading = (name, part) =>
  h('h1', h('a.muted', {href: '#/'}, 'Jobs'), h('span.faint', '/'), h('a.muted', {href: jobLink(name)}, name), h('span.faint', '/'), part);

export const noSuchJob = name =>
  h('section.welcome', h('h1', 'No such job'), h('p.muted', `There is no job named ${name}.`), h('a.button', {href: '#/'}, 'All jobs'));

// saveFile has the browser download a text.
export function saveFile(name, text) {
  const href = URL.createObjectURL(new Blob([text], {type: 'application/octet-stream'}));
  h('a', {href, download: name}).click();
  URL.revokeObjectURL(href);
}
