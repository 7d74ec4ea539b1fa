// The tab with what differs from the published run before.

import {h} from './dom.js';
import {ended, plural, valueText} from './format.js';
import {jsonButton} from './items.js';
import {badge, changeSigns, chips, link, nothing} from './parts.js';

const shownFields = 6;
const shownLength = 240;
// context is how much of a long text is shown before the place where it differs.
const context = 60;

export const changesTab = {
  key: ({run}) => run.ended_at,
  load: async ({run, place, part}) => ended(run) ? part('changes', {kind: place.kind}) : {waiting: true},

  draw({waiting, since_run: since, changes, next}, {run, place, go, pager}) {
    if (waiting) return {body: nothing('The run is compared with the one before when it has ended.')};
    if (!since) return {body: nothing('There is no earlier published run to compare with.')};
    const kinds = Object.keys(changeSigns), counts = run.changes, {kind = ''} = place;
    const total = counts && kinds.filter(one => !kind || one === kind).reduce((sum, one) => sum + counts[one], 0);
    return {body: [
      h('div.toolbar', chips([['', 'all'], ...kinds.map(one => [one, one, counts?.[one]])], kind, one => go({...place, kind: one})),
        h('span.muted', `Compared with run ${since}`, run.state !== 'finished' && '. This run is not published.')),
      counts?.unjudged > 0 && h('p.note', `${plural(counts.unjudged, 'absent item')} not counted as removed, since this run may have missed them.`),
      changes.length === 0 ? nothing(kind ? `Nothing was ${kind}.` : 'Nothing has changed.') : [h('ul.changes', changes.map(entry)), pager(changes.length, next, total)],
    ]};
  },
};

function entry(change) {
  const differing = change.changed_fields ?? [];
  const others = Object.entries(change.data).filter(([name, value]) => !differing.includes(name) && value !== null);
  // The first text is most likely the item's name.
  const title = Object.entries(change.data).find(([, value]) => typeof value === 'string' && value !== '');
  const rest = differing.length > 0 ? [] : others.filter(([name]) => name !== title?.[0]).slice(0, shownFields);
  return h('li', badge(change.change),
    h('div', h('div.what', h('b.clip', title?.[1].slice(0, shownLength) ?? change.type), link(change.url)),
      h('dl', differing.map(name => h('div.differs', h('dt', name), h('dd', change.before ? oldAndNew(change.before[name], change.data[name]) : h('ins', excerpt(valueText(change.data[name] ?? null), 0, shownLength))))),
        rest.map(([name, value]) => h('div', h('dt', name), h('dd', excerpt(valueText(value), 0, context)))))),
    jsonButton(change));
}

function oldAndNew(...values) {
  // The text "1" and the number 1 must not look the same.
  const write = typeof values[0] === typeof values[1] || values.includes(null) ? valueText : JSON.stringify;
  const [before, after] = values.map(value => value === undefined ? '(absent)' : write(value) || '(empty)');
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const from = Math.max(before.length, after.length) > shownLength ? Math.max(0, same - context) : 0;
  return [h('del', excerpt(before, from, shownLength)), h('span.faint', {'aria-label': 'became'}, ' → '), h('ins', excerpt(after, from, shownLength))];
}

const excerpt = (text, from, length) => (from > 0 ? '…' : '') + text.slice(from, from + length).toWellFormed() + (text.length > from + length ? '…' : '');
