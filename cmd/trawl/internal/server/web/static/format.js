// Numbers, times and facts about a job, as text.

import {h} from './dom.js';

export const number = n => (n ?? 0).toLocaleString('en');
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
export const rate = n => n.toLocaleString('en', {maximumFractionDigits: n < 10 ? 1 : 0});
export const capital = text => text[0].toUpperCase() + text.slice(1);
// sentence leaves alone a first word that may be a name or a URL.
export const sentence = text => (/^(a|the|there|this|no|give|only|its?|run) /.test(text) ? capital(text) : text) + (/[.!?]$|\n/.test(text) ? '' : '.');

// Only all is 100%, and only none is 0%.
export function percent(share) {
  const tenths = Math.floor(share * 1000 + 1e-9);
  return tenths === 0 && share > 0 ? '<0.1%' : `${tenths / 10}%`;
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(Math.max(seconds, 0) * 1000)} ms`;
  if (seconds < 10) return `${+seconds.toFixed(1)} s`;
  const s = Math.round(seconds);
  const pair = (big, unit, small, subunit) => `${Math.floor(big)} ${unit}` + (small >= 1 ? ` ${Math.floor(small)} ${subunit}` : '');
  if (s < 60) return `${s} s`;
  if (s < 3600) return pair(s / 60, 'min', s < 600 ? s % 60 : 0, 's');
  if (s < 86400) return pair(s / 3600, 'h', s % 3600 / 60, 'min');
  return pair(s / 86400, 'd', s % 86400 / 3600, 'h');
}

export const clock = time => new Date(time).toLocaleTimeString('en-GB');

// date is in the browser's time zone, unless it is given one that the browser knows.
export function date(time, timeZone) {
  const parts = {weekday: 'short', day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit'};
  try {
    return new Date(time).toLocaleString('en-GB', {...parts, timeZone});
  } catch {
    return new Date(time).toLocaleString('en-GB', {...parts, timeZoneName: 'short'});
  }
}

// relative shows how long ago a time was, or how far ahead it is.
export function relative(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const span = duration(Math.abs(seconds) < 60 ? Math.ceil(Math.abs(seconds)) : Math.round(Math.abs(seconds) / 60) * 60);
  return h('time', {datetime: time, title: date(time)}, seconds > 0 ? `in ${span}` : seconds > -60 ? 'just now' : `${span} ago`);
}

export const ended = job => ['finished', 'failed', 'stopped'].includes(job.state);
export const tried = counts => counts.done + counts.missing + counts.failed;
export const took = job => duration(((job.ended_at ? new Date(job.ended_at) : Date.now()) - new Date(job.started_at)) / 1000);
export const jobLink = (name, part) => `#/jobs/${encodeURIComponent(name)}${part ? `/${part}` : ''}`;

export const commandOutcome = after => !after.ended_at ? 'has not ended' : after.error ? `failed: ${after.error}` : `exited with status ${after.exit_status}`;
export const commandFailed = job => Boolean(job.after?.ended_at) && job.after.exit_status !== 0;

// valueText is an item's value on one line. A text has no quotation marks.
export const valueText = value => typeof value === 'string' ? value : JSON.stringify(value);
