// Charts of a job's items and fill rates over its runs.

import {roundUp} from './chart.js';
import {h} from './dom.js';
import {date, number, percent, plural} from './format.js';
import {card} from './parts.js';

const shownRuns = 30;
const minColumns = 10;

export function trendCards(all) {
  const runs = all.slice(-shownRuns);
  const names = [...new Set(runs.toReversed().flatMap(run => run.fields.map(field => field.name)))];
  return runs.length > 1 && [card('Items', 'by run', itemsChart(runs)), names.length > 0 && card('Fill rates', 'by run', fillsChart(runs, names))];
}

const columnsFor = runs => `grid-template-columns: repeat(${Math.max(runs.length, minColumns)}, 1fr)`;
const runLabel = run => `Run ${run.run}, ${date(run.started_at)}`;

// axis has the numbers of as many runs as fit.
const axis = runs => h('div.x.runs', {style: columnsFor(runs)},
  runs.map((run, i) => h('span', (runs.length <= minColumns || (runs.length - 1 - i) % 5 === 0) && run.run)));

function itemsChart(runs) {
  const top = roundUp(Math.max(2, ...runs.map(run => run.items)));
  const short = n => Number.isInteger(n) ? n.toLocaleString('en', {notation: 'compact'}) : '';
  return h('figure.chart', {role: 'img', 'aria-label': `Items in the last ${runs.length} runs: ${runs.map(run => number(run.items)).join('; ')}`},
    h('div.y', [top, top / 2, 0].map(n => h('span', short(n)))),
    h('div.plot', {style: columnsFor(runs)}, runs.map(run =>
      h('div', {title: `${runLabel(run)}: ${plural(run.items, 'item')}, ${run.state}`}, h('i', {class: run.state, style: `height: max(2px, ${100 * run.items / top}%)`})))),
    axis(runs));
}

// fillsChart has a row of bars for each field. Those whose rate has varied most come first.
function fillsChart(runs, names) {
  const rows = names.map(name => {
    const shares = runs.map(run => run.fields.find(field => field.name === name)).map(field => field && field.filled / field.tried);
    const known = shares.filter(share => share !== undefined);
    return {name, shares, best: Math.max(...known), spread: Math.max(...known) - Math.min(...known)};
  }).sort((a, b) => b.spread - a.spread);
  return h('ul.rows.sparks', rows.map(({name, shares, best}) => {
    const tone = share => share < best / 2 ? 'failed' : share < best * 0.9 ? 'missing' : 'done', last = shares.at(-1);
    const text = share => share === undefined ? 'not read' : percent(share);
    return h('li', h('span.clip', {title: name}, name),
      h('div.spark', {role: 'img', 'aria-label': shares.map(text).join('; '), style: columnsFor(runs)}, shares.map((share, i) =>
        h('div', {title: `${runLabel(runs[i])}: ${text(share)}`}, share !== undefined && h('i', {class: tone(share), style: `height: max(2px, ${100 * share}%)`})))),
      h('b', {class: tone(last) === 'failed' && 'bad'}, last === undefined ? '–' : percent(last)));
  }));
}
