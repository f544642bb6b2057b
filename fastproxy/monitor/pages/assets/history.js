import { drawDays } from './charts.js';
import { byId, element } from './dom.js';
import * as format from './format.js';

const colours = 6;
const fewestDays = 7;

export function render({ dates, days, users }) {
  byId('history').hidden = users.length === 0;
  if (users.length === 0) return;

  // Where only shadow mode ran, its figures are drawn under their own name.
  const shadow = users.every((u) => format.isZero(u.saved)) && users.some((u) => !format.isZero(u.would_save));
  const amount = (group) => (shadow ? group.would_save : group.saved);
  const unit = users.every((u) => !u.unpriced) && users.some((u) => amount(u).usd !== 0) ? 'usd' : 'tokens';
  const ranked = users.toSorted((a, b) => amount(b)[unit] - amount(a)[unit]);
  const rank = new Map(ranked.map((u, i) => [u.user, i]));
  const colour = (group) => `user-${Math.min(rank.get(group.user), colours - 1)}`;
  const userName = (group) => format.name(group.user ?? 'no token');

  byId('users').replaceChildren(...ranked.map((u) => {
    const saving = format.saving(u);
    return element('tr', '',
      element('td', '', element('i', `key ${colour(u)}`), userName(u)),
      element('td', 'figure muted', `${format.count(format.headline(u).amount.tokens)} tokens`),
      element('td', `figure ${saving.tone}`, saving.text));
  }));

  const byDate = Map.groupBy(days.toSorted((a, b) => rank.get(a.user) - rank.get(b.user)), (group) => group.day);
  const first = Math.min(dates.indexOf(days[0].day), dates.length - fewestDays);
  byId('days-unit').textContent = `${shadow ? 'what shadow mode would save, ' : ''}estimated ${unit === 'usd' ? 'dollars' : 'tokens'}`;
  drawDays(byId('days'), dates.slice(first).map((date) => ({
    date,
    parts: (byDate.get(date) ?? []).map((group) => ({ user: userName(group), colour: colour(group), value: amount(group)[unit] })),
  })), unit === 'usd' ? format.dollars : format.count);
}
