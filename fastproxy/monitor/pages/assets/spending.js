// Who spent a period's money, on which models, and on what.

import { html } from './dom.js';
import { failedNote, moneyColumns, requestsColumn } from './figures.js';
import * as format from './format.js';
import { linkWith } from './state.js';
import { term } from './terms.js';
import { card, meter, moreButton, note, rowLimit, table } from './widgets.js';

const warnAt = 0.8; // The alert in docs/monitoring/alerts.yml fires from the same share.

function userName(user, status) {
  const canNarrow = status.admin && user;
  return canNarrow ? html('a', { href: linkWith({ user }) }, format.user(user)) : format.user(user);
}

export function byUser({ users }, status) {
  if (!users.some((group) => group.user)) return false;
  const name = { title: 'User', cell: (group) => [userName(group.user, status), failedNote(group)] };
  return card({ id: 'users', title: 'By user' },
    table([name, requestsColumn, ...moneyColumns()], users.slice(0, rowLimit('users')), (group) => group.user),
    moreButton('users', users.length));
}

export function byModel({ models, model_count: total }) {
  const name = { title: 'Model', cell: (group) => [format.name(group.model) || 'none named', failedNote(group)] };
  return card({ id: 'models', title: 'By model' },
    table([name, requestsColumn, ...moneyColumns()], models.slice(0, rowLimit('models')), (group) => group.model),
    moreButton('models', models.length, total));
}

function standing({ used, resets }) {
  if (used >= 1) return { tone: 'loss', words: `spent; lifts ${format.moment(resets).slice(0, -':00'.length)}` };
  if (used >= warnAt) return { tone: 'caution', words: 'nearly spent' };
  return { tone: '' };
}

export function budgets({ standings }, status) {
  const all = standings.flatMap(({ user, budgets: own }) => own.map((budget) => ({ user, ...budget }))).sort((a, b) => b.used - a.used);
  if (all.length === 0) return false;
  const used = (budget) => {
    const { tone, words } = standing(budget);
    return [meter(budget.used, tone), html('small', { class: tone }, format.list(format.percent(100 * budget.used), words))];
  };
  return card({ id: 'budgets', title: term('budget', 'Budgets'), aside: 'the fullest first' },
    table([
      { title: 'User', cell: (budget) => [userName(budget.user, status), html('small', {}, budget.period === 'day' ? 'today' : 'this month')] },
      { title: 'Used', cell: used },
      { title: 'Counted', figure: true, cell: (budget) => [format.dollars(budget.spent_usd), html('small', {}, `of ${format.dollars(budget.cap_usd)}`)] },
    ], all.slice(0, rowLimit('budgets')), (budget) => `${budget.period} ${budget.user}`),
    moreButton('budgets', all.length));
}

function partName({ name, words, requests }) {
  if (!name.startsWith('miss_')) return term(name, words);
  const [kind, cause] = words.split(': ');
  return [term('miss', kind), html('small', {}, format.list(cause, format.plural(requests, 'request')))];
}

export function whereItWent({ parts, spent, unpriced }) {
  if (parts.length === 0) return false;
  return card({ id: 'money', title: 'Where the money went', aside: unpriced > 0 && ['without ', term('unpriced', 'unpriced requests')] },
    table([
      { title: 'Part', cell: partName },
      { title: 'Share', cell: (part) => html('div', { class: 'share' }, meter(part.percent / 100), format.percent(part.percent)) },
      { title: 'Dollars', figure: true, cell: (part) => format.dollars(part.usd) },
    ], parts, (part) => part.name),
    note(`Within those, ${format.dollars(spent.system_and_tools_usd ?? 0)} paid for `, term('preamble', 'the system prompt and the tools'), '.'));
}

export function advice({ advice: all }) {
  if (!all?.length) return false;
  return card({ id: 'advice', title: 'What would lower the bill' },
    html('ol', { class: 'advice' }, all.map(({ finding, usd, remedy }) =>
      html('li', {}, `${finding} `, html('b', {}, format.dollars(usd)), '.', html('small', {}, remedy)))));
}
