// The tab with a run's items.

import {toQuery} from './api.js';
import {tell} from './dialog.js';
import {h} from './dom.js';
import {ended} from './format.js';
import {dataColumns, link, nothing, table} from './parts.js';

export const jsonButton = item => h('button.quiet', {onclick: () => tell('Item', h('pre', JSON.stringify(item, null, 2)))}, 'JSON');

export const itemsTab = {
  key: ({run}) => `${run.counts.items} ${run.ended_at}`, // a corpus is made at the end
  load: ({part}) => part('items'),

  draw({items, next}, {path, run, isLatest, pager}) {
    if (items.length === 0) return {body: nothing(ended(run) ? 'This run has no items.' : 'No items yet.')};
    const typed = Object.keys(run.yield.items ?? {}).length > 1;
    return {
      tools: Object.entries({jsonl: 'JSON Lines', csv: 'CSV'}).map(([format, label]) =>
        h('a.button', {href: `${path}/items?${toQuery({format, run: !isLatest && run.run})}`, download: true}, `↓ ${label}`)),
      body: [
        table([...typed ? [['type', item => item.type]] : [], ...dataColumns(items), ['url', item => link(item.url), 'data'], ['', jsonButton, 'number']], items),
        pager(items.length, next, total(run, isLatest)),
      ],
    };
  },
};

// An earlier run of a job that accumulates lists only the items that it read.
const total = ({corpus, counts}, isLatest) => corpus && (isLatest || !corpus.accumulated) ? corpus.items : counts.items;
