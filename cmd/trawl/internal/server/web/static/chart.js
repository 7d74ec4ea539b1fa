// A run's throughput, from its samples of how far it had come.

import {h} from './dom.js';
import {clock, date, duration, rate} from './format.js';
import {nothing} from './parts.js';

const columns = 60;
// The seconds that one column may stand for.
const steps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];

const timed = samples => samples.map(sample => ({...sample, at: new Date(sample.time) / 1000}));

// countAt reads between the samples.
function countAt(points, name, at) {
  const i = points.findIndex(point => point.at > at);
  if (i <= 0) return points.at(i)[name];
  const [a, b] = [points[i - 1], points[i]];
  return a[name] + (b[name] - a[name]) * (at - a.at) / (b.at - a.at);
}

// A retry lowers the counts, which is no work.
const between = (points, name, from, to) => Math.max(0, countAt(points, name, to) - countAt(points, name, from)) / (to - from);

// recentRate is the pages a second over the last few seconds.
export function recentRate(samples) {
  const points = timed(samples), to = points.at(-1)?.at, from = Math.max(points[0]?.at, to - 10);
  return to - from > 0.5 ? between(points, 'pages', from, to) : 0;
}

export function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(n));
  return unit * [1, 2, 3, 4, 6, 8, 10].find(multiple => multiple * unit >= n);
}

// chart leaves room on the right for a run that is going.
export function chart(samples, going) {
  const points = timed(samples), start = points[0]?.at, end = points.at(-1)?.at;
  if (!(end > start)) return nothing('The chart begins with the first pages.');
  const step = steps.find(seconds => seconds * columns >= end - start) ?? Math.ceil((end - start) / columns / 3600) * 3600;
  const bars = [];
  for (let from = start; from < end; from += step) {
    const to = Math.min(from + step, end);
    // The rate in a sliver of time is noise.
    if (bars.length === 0 || to - from >= Math.min(step / 2, 2)) bars.push({from, pages: between(points, 'pages', from, to), failed: between(points, 'failed', from, to)});
  }
  const width = going ? columns : Math.max(bars.length, 20);
  const peak = Math.max(...bars.map(bar => bar.pages)), top = roundUp(peak || 1);
  const label = at => step * columns > 43200 ? date(at * 1000) : clock(at * 1000);
  return h('figure.chart', {role: 'img', 'aria-label': `Pages a second over ${duration(end - start)}, at most ${rate(peak)}`},
    h('div.y', [top, top / 2, 0].map(n => h('span', +n.toPrecision(3)))),
    h('div.plot', {style: `grid-template-columns: repeat(${width}, 1fr)`}, bars.map(bar =>
      h('div', {title: `${label(bar.from)}: ${rate(bar.pages)} pages a second` + (bar.failed ? `, ${rate(bar.failed)} failed` : '')},
        h('i.failed', {style: `height: ${100 * Math.min(bar.failed, bar.pages) / top}%`}),
        h('i', {style: `height: ${100 * Math.max(0, bar.pages - bar.failed) / top}%`})))),
    h('div.x', [0, 0.5, 1].map(part => h('span', label(start + part * step * width)))));
}
