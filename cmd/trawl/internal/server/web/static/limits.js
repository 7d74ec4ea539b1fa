// A job's limits, as inputs.

import {call} from './api.js';
import {ask} from './dialog.js';
import {h} from './dom.js';
import {field} from './forms.js';

const time = text => text.replace(/(\D)0s$/, '$1').replace(/h0m$/, 'h');
const share = fraction => `${+(100 * fraction).toPrecision(12)}%`;

// size uses the largest unit that keeps the number exact.
function size(bytes) {
  const [unit, scale] = [['GiB', 2 ** 30], ['MiB', 2 ** 20], ['MB', 1e6], ['KiB', 1024], ['KB', 1000], ['B', 1]].find(([, n]) => bytes % n === 0);
  return bytes / scale + unit;
}

// Each limit's name, label and default, and how its value is written.
const limits = [
  ['max_pages', 'Max pages', 'no limit'], ['max_time', 'Max time', 'no limit', time], ['delay', 'Delay per host', '250ms', time],
  ['per_host', 'Requests per host', '2'], ['concurrency', 'Concurrency'], ['timeout', 'Timeout', '30s', time], ['retries', 'Retries', '3'],
  ['max_outage', 'Max outage', '10m', time], ['max_body', 'Max body', '32MiB', size], ['max_failed', 'Max failed', '10%', share],
  ['max_drop', 'Max drop in items', '50%', share],
];

export const limitNames = limits.map(([name]) => name);

const asTexts = values => Object.fromEntries(limits.map(([name, , , write = String]) => [name, name in values ? write(values[name]) : '']));

export const limitFields = (server, texts = {}) => limits.map(([name, label, otherwise]) =>
  field(name, label, otherwise ?? server.concurrency, texts[name], name === 'concurrency' && `At most ${server.concurrency} on this server`));

export function editLimits(path, details, server, refresh) {
  const before = asTexts(details.limits);
  ask({
    title: 'Limits', verb: 'Apply',
    body: [
      h('p.muted', 'They apply at once, and to later runs. An empty one goes back to the spider’s value or the default.',
        details.file && ` If you change a limit in ${details.file} later, the file’s value applies.`),
      h('div.fields', limitFields(server, before)),
    ],
    async submit(values) {
      const changed = Object.entries(values).filter(([name, text]) => text.trim() !== before[name]);
      await call('PATCH', `${path}/limits`, Object.fromEntries(changed.map(([name, text]) => [name, text.trim() || null])));
      await refresh();
    },
  });
}
