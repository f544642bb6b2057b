// Every node is built here, and text only ever goes in as a text node: names
// that clients supply cannot become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function showTip(event, lines) {
  const tip = byId('tip');
  tip.textContent = lines.join('\n');
  tip.hidden = false;
  const fits = event.clientX + tip.offsetWidth + 28 < innerWidth;
  tip.style.left = `${event.clientX + (fits ? 14 : -14 - tip.offsetWidth)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

export function hideTip() {
  byId('tip').hidden = true;
}
