// The tab with the runs that are in the store.

import {tell} from './dialog.js';
import {h} from './dom.js';
import {capital, commandFailed, commandOutcome, date, number, plural, took} from './format.js';
import {badge, changeCounts, table} from './parts.js';

export const runsTab = {
  key: () => '',
  load: async () => ({}), // the view has them

  draw(_, {runs, go}) {
    const open = (run, tab) => h('button.quiet', {value: tab, onclick: () => go({tab, run: run !== runs[0] && run.run})}, capital(tab));
    const output = ({after}) => after && h('button.quiet', {onclick: () => tell(after.command, h('pre', after.output || 'No output.'))}, 'Output');
    return {body: table([
      ['Run', run => h('b', run.run), 'number'],
      ['State', run => badge(run.state)],
      ['Started', run => run.state !== 'created' && [`${date(run.started_at)} · ${took(run)}`, remarks(run)], 'long'],
      ['Items', run => number(run.counts.items), 'number'],
      ['Changes', run => run.changes?.since_run > 0 && changeCounts(run.changes), 'number'],
      ['Failed', run => number(run.counts.failed), 'number'],
      ['', run => h('div.links', output(run), ['items', 'changes', 'log'].map(tab => open(run, tab))), 'number'],
    ], runs, 'runs')};
  },
};

const remarks = run => [
  run.reason && h('small.reason', run.reason),
  run.unchanged && h('small', `${plural(run.unchanged, 'page')} unchanged`),
  run.after && h('small', {class: commandFailed(run) && 'bad'}, `Its command ${commandOutcome(run.after)}`),
];
