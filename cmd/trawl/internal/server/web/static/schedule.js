// A job's schedule.

import {call, schedulePath} from './api.js';
import {ask} from './dialog.js';
import {h} from './dom.js';
import {date, relative} from './format.js';
import {checkbox, field} from './forms.js';
import {card, nothing} from './parts.js';

export function scheduleCard(job, details, schedule, refresh) {
  const edit = details.origin === 'api' &&
    h('button.quiet', {id: 'schedule', onclick: () => editSchedule(schedulePath(job.name), schedule, refresh)}, schedule ? 'Change' : 'Set');
  if (!schedule) return edit && card('Schedule', edit, nothing('It runs only when it is started.'));
  return card('Schedule', edit || schedule.file,
    h('ul.rows', h('li', h('code', schedule.cron), h('span.muted', schedule.timezone || 'the server’s time', schedule.on_start && ', and at its start')),
      schedule.owed && h('li.warn', 'A run is due, and starts as soon as it can.'),
      schedule.elsewhere && h('li.warn', 'Only a server that has its file can start it.'),
      schedule.next.map(time => h('li', date(time, schedule.timezone), h('span.muted', relative(time))))));
}

function editSchedule(path, now, refresh) {
  ask({
    title: 'Schedule', verb: 'Save',
    body: [
      field('cron', 'When', '', now?.cron ?? '0 2 * * *', 'Minute, hour, day, month and weekday, as in cron; or a word such as @daily.'),
      field('timezone', 'Time zone', 'the server’s', now ? now.timezone : Intl.DateTimeFormat().resolvedOptions().timeZone),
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
