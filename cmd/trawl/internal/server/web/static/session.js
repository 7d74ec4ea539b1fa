// Signing in and out.

import {call, get} from './api.js';
import {tell} from './dialog.js';
import {h} from './dom.js';
import {clearDrafts} from './draft.js';
import {errorLine, onSubmit} from './forms.js';

const otherTabs = new BroadcastChannel('session');

// A tab in the background does not poll, so it has to be told.
export const onSignOutElsewhere = listener => otherTabs.addEventListener('message', listener);

function startSession(secret) {
  // A header's characters are bytes.
  const bytes = String.fromCharCode(...new TextEncoder().encode(secret));
  return call('POST', 'v1/session', undefined, {headers: {Authorization: `Bearer ${bytes}`}});
}

// redeemCode signs in with the code of the link that the server prints. It returns the error to show, if any.
export async function redeemCode(code = '') {
  try {
    // A browser that opens the link again may still have its session.
    await startSession(code).catch(() => get('v1/server'));
  } catch (problem) {
    return problem.status === 401 ? 'That link has been used, or the server has restarted. Enter the token.' : problem.message;
  }
}

// signOut calls done only if the server has ended the session. Otherwise the page must not look signed out.
export async function signOut(done) {
  try {
    await call('DELETE', 'v1/session');
  } catch (problem) {
    if (problem.status !== 401) return tell('You are still signed in', h('p', 'The server did not end your session. Try again when it can be reached.'));
  }
  clearDrafts();
  otherTabs.postMessage('signed out');
  done();
}

export function signInForm(error, done) {
  const form = h('form.card.sign-in', h('h1', 'Sign in'),
    h('label', 'Token', h('input', {name: 'token', type: 'password', required: true, autocomplete: 'current-password'}),
      h('small', 'Run ', h('code', 'trawl token'), ' on the server, or enter its TRAWL_TOKEN.')),
    errorLine(error), h('button.primary', {type: 'submit'}, 'Sign in'));
  onSubmit(form, async ({token}) => {
    await startSession(token.trim()).catch(problem => {
      throw problem.status === 401 ? Object.assign(problem, {field: 'token', view: 'That is not the token.'}) : problem;
    });
    done();
  });
  return form;
}
