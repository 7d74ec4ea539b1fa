// What can be done to a job. The server says which actions its state allows.

import {call, jobPath} from './api.js';
import {ask, h} from './dom.js';
import {capital, ended} from './format.js';

// Each limit's name, label and default.
export const limits = [
  ['max_pages', 'Max pages', 'no limit'], ['max_time', 'Max time', 'no limit'],
  ['delay', 'Delay per host', '250ms'], ['per_host', 'Requests per host', '2'], ['concurrency', 'Concurrency'],
  ['timeout', 'Timeout', '30s'], ['retries', 'Retries', '3'], ['max_outage', 'Max outage', '10m'], ['max_body', 'Max body', '32MiB'], ['max_failed', 'Max failed', '10%'],
  ['max_drop', 'Max drop in items', '50%'],
];

export const field = (name, label, placeholder, value, note) =>
  h('label', label, h('input', {name, placeholder, value, autocomplete: 'off', spellcheck: 'false'}), note && h('small', note));

export const checkbox = (name, label, checked, value) => h('label.check', h('input', {type: 'checkbox', name, checked, value}), label);

export function controls(job, details, {server, pending, refresh, act}) {
  const path = jobPath(job.name), can = action => details.actions.includes(action);
  const post = action => call('POST', `${path}/${action}`);
  const button = (action, kind, label = capital(action), onclick = () => act(action, () => post(action))) =>
    h('button', {id: action, class: kind, disabled: pending === action, onclick}, label);
  return [
    can('pause') && !can('resume') && button('pause'),
    can('resume') && button('resume', 'primary'),
    can('start') && !can('resume') && button('start', 'primary', ended(job) ? 'Run again' : 'Start'),
    can('retry') && job.counts.failed > 0 && button('retry', '', 'Retry failed pages'),
    can('publish') && button('publish', 'risky', 'Publish anyway', () => ask({
      title: `Publish ${job.name}?`, verb: 'Publish', danger: true, submit: () => post('publish').then(refresh),
      body: h('p', 'This run failed the quality gate. Its items replace those in the outputs, and later runs are compared with it.'),
    })),
    details.origin !== 'command' && button('limits', '', 'Limits', () => editLimits(path, details.limits, server, refresh)),
    can('stop') && job.state !== 'created' && button('stop', 'risky', 'Stop', () => ask({
      title: `Stop ${job.name}?`, verb: 'Stop', danger: true, submit: () => post('stop').then(refresh),
      body: h('p', 'The run stops permanently and is not published. Its items stay here. To resume later, pause it instead.'),
    })),
    can('delete') && button('delete', 'risky', 'Delete', () => ask({
      title: `Delete ${job.name}?`, verb: 'Delete', danger: true, submit: () => call('DELETE', path).then(() => location.hash = '#/'),
      body: h('p', 'All its runs and items go from the store. What it has delivered to outputs stays.'),
    })),
  ];
}

function editLimits(path, now, server, refresh) {
  ask({
    title: 'Limits', verb: 'Apply',
    body: [h('p.muted', 'They apply immediately and to later runs. A running job continues from where it is.'),
      h('div.fields', limits.map(([name, label, otherwise]) => field(name, label, otherwise ?? server.concurrency, now[name])))],
    async submit(values) {
      const changed = Object.entries(values).filter(([name, text]) => text.trim() !== String(now[name] ?? ''));
      await call('PATCH', `${path}/limits`, Object.fromEntries(changed.map(([name, text]) => [name, text.trim() || null])));
      await refresh();
    },
  });
}

export function editSchedule(path, now, refresh) {
  ask({
    title: 'Schedule', verb: 'Save',
    body: [
      field('cron', 'When', '', now?.cron ?? '0 2 * * *', 'Minute, hour, day, month and weekday, as in cron; or a word such as @daily.'),
      field('timezone', 'Time zone', "the server's", now ? now.timezone : Intl.DateTimeFormat().resolvedOptions().timeZone),
      checkbox('on_start', 'Also when the server starts', now?.on_start),
      h('button', {type: 'submit', hidden: true}), // so that Enter saves, and does not remove
    ],
    extra: now && h('button.risky.apart', {type: 'submit', value: 'remove'}, 'Remove'),
    async submit({cron, timezone, on_start}, button) {
      await (button === 'remove' ? call('DELETE', path) : call('PUT', path, {cron, timezone: timezone.trim(), on_start: Boolean(on_start)}));
      await refresh();
    },
  });
}
