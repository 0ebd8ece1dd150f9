// Posts forms, reads the arguments out of one, and filters lists. All HTML that it inserts was escaped by the server.

const byId = (id) => document.getElementById(id);
const children = (element, selector) => [...element.querySelectorAll(`:scope > ${selector}`)];
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const ENDED = 'Trapline did not answer. If it was restarted, open the new link that it printed.';

async function post(action, fields) {
  const response = await fetch(action, { method: 'POST', body: new URLSearchParams(fields) });
  return response.json();
}

function isJson(text) {
  try {
    return JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

// What is not JSON is taken for a string, which the schema may then refuse under the field's name.
const asJson = (text) => (text === '' ? undefined : isJson(text) ? text : JSON.stringify(text));

// The JSON text of a control, or undefined if it is left empty. It is text so that big numbers keep their digits.
function read(control, isNeeded) {
  const inner = (holder, needed) => read(holder.querySelector('[data-kind]'), needed);
  const text = control.value?.trim();
  switch (control.dataset.kind) {
    case 'union': {
      // To choose any but the first form is to ask for the field.
      const chosen = control.firstElementChild.selectedIndex;
      const pane = children(control, '.pane')[chosen];
      return pane.firstElementChild ? inner(pane, isNeeded || chosen > 0) : undefined;
    }
    case 'array': {
      const items = children(control, '.item').map((item) => inner(item, true)).filter(Boolean);
      return items.length > 0 || isNeeded ? `[${items.join(', ')}]` : undefined;
    }
    case 'object': {
      const members = children(control, '.member');
      if (!isNeeded && !members.some((member) => inner(member, false))) return undefined;
      const pairs = members.map((member) => [member.dataset.name, inner(member, 'required' in member.dataset)]);
      return `{${pairs.filter(([, value]) => value).map((pair) => pair.join(': ')).join(', ')}}`;
    }
    case 'string':
      return control.value === '' ? undefined : JSON.stringify(control.value);
    case 'number':
      if (text === '') return undefined;
      return Number.isFinite(Number(text)) && !isJson(text) ? String(Number(text)) : asJson(text);
    default:
      // A value that is the only one allowed is no sign that its object is wanted.
      return 'fixed' in control.dataset && !isNeeded ? undefined : asJson(text);
  }
}

const fromForm = () => read(byId('fields').firstElementChild, true) ?? '{}';
let edits = 0;
let hasTypedJson = false;

async function argumentsChanged(source) {
  const [form, raw] = [byId('trial'), byId('raw')];
  hasTypedJson = source === raw;
  if (!hasTypedJson) raw.value = fromForm();
  // A confirmation holds only for the arguments that it was asked about.
  byId('reply').querySelector('[data-dismiss]')?.closest('.note').remove();
  const edit = ++edits;
  await pause(250);
  if (edit !== edits) return;
  const { show } = await post(form.dataset.validate, new FormData(form)).catch(() => ({ show: ENDED }));
  if (edit === edits) byId('faults').innerHTML = show;
}

async function followProgress(output, isOver) {
  while (!isOver()) {
    const stage = await fetch('/progress').then((response) => response.text(), () => '');
    if (stage && !isOver()) output.textContent = `${stage}…`;
    else if (!stage && output.form.hasAttribute('data-running')) return location.assign('/results');
    await pause(300);
  }
}

async function submit(form, submitter) {
  const output = byId(form.dataset.output) ?? form.querySelector('output');
  const fields = new FormData(form, submitter);
  if (form.id === 'trial' && byId('raw')?.hidden) fields.set('arguments', fromForm());
  form.ariaBusy = 'true';
  output.textContent = 'Working…';
  if ('progress' in form.dataset) followProgress(output, () => !form.ariaBusy);
  const outcome = await post(form.getAttribute('action'), fields).catch(() => ({ show: ENDED }));
  form.ariaBusy = null;
  if (outcome.go) location.assign(outcome.go);
  else if (outcome.reload) location.reload();
  else output.innerHTML = outcome.show;
  form.closest('.decision')?.replaceChildren(output);
  output.querySelector('[data-focus]')?.focus();
  if (form.id === 'trial') output.scrollIntoView({ block: 'nearest' });
}

function search() {
  const query = byId('search').value;
  const words = query.toLowerCase().split(/\s+/);
  const sections = [...document.querySelectorAll('.listing')];
  for (const section of sections) {
    const rows = [...section.querySelectorAll('li')];
    for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
    const count = rows.filter((row) => !row.hidden).length;
    section.querySelector('.count').textContent = count;
    section.hidden = count === 0;
  }
  byId('no-match').hidden = sections.some((section) => !section.hidden);
  history.replaceState(null, '', query ? `?q=${encodeURIComponent(query)}` : location.pathname);
}

function bestMatch(query) {
  const links = [...document.querySelectorAll('.listing li:not([hidden]) a')];
  const name = (link) => link.querySelector('code').textContent.toLowerCase();
  return links.find((link) => name(link) === query) ?? links.find((link) => name(link).includes(query)) ?? links[0];
}

const CLICKS = {
  add(button) {
    button.before(children(button.parentElement, 'template')[0].content.cloneNode(true));
    button.previousElementSibling.querySelector('textarea, input, select, button').focus();
    argumentsChanged(button);
  },
  remove(button) {
    children(button.closest('[data-kind=array]'), '[data-add]')[0].focus();
    button.parentElement.remove();
    argumentsChanged(button);
  },
  view(button) {
    for (const other of button.parentElement.children) other.ariaPressed = String(other === button);
    byId('fields').hidden = button.dataset.view !== 'form';
    byId('raw').hidden = button.dataset.view === 'form';
    if (!hasTypedJson) argumentsChanged(button);
  },
  dismiss(button) {
    (button.closest('form') ?? byId('trial')).querySelector('button:not([type])').focus();
    button.closest('.note').remove();
  },
  async copy(button) {
    const source = byId(button.dataset.copy);
    source.open = true;
    const copied = navigator.clipboard.writeText(source.querySelector('pre').textContent);
    button.textContent = await copied.then(() => 'Copied', () => 'Select it to copy it');
  },
};

document.addEventListener('click', ({ target }) => {
  const button = target.closest('button');
  for (const name of Object.keys(button?.dataset ?? {})) CLICKS[name]?.(button);
});

document.addEventListener('submit', (event) => {
  if (event.target.method !== 'post') return;
  event.preventDefault();
  if (!event.target.ariaBusy) submit(event.target, event.submitter);
});

document.addEventListener('input', ({ target }) => {
  if (target.parentElement.dataset.kind === 'union') {
    children(target.parentElement, '.pane').forEach((pane, index) => (pane.hidden = index !== target.selectedIndex));
  }
  if (target.id === 'search') search();
  else if (target.closest('#trial')) argumentsChanged(target);
});

document.addEventListener('keydown', (event) => {
  const { key, target } = event;
  if (key === '/' && byId('search') && !target.matches('input, textarea')) byId('search').focus();
  else if (key === 'Enter' && target.id === 'search') bestMatch(target.value.trim().toLowerCase())?.click();
  else if (key === 'Escape' && 'dismiss' in target.dataset) target.click();
  else if (key === 'Enter' && (event.ctrlKey || event.metaKey)) byId('trial')?.requestSubmit();
  else return;
  event.preventDefault();
});

addEventListener('beforeunload', () => (byId('loading').hidden = false));
addEventListener('pageshow', () => (byId('loading').hidden = true));

for (const time of document.querySelectorAll('time')) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
}
for (const form of document.querySelectorAll('form[data-running]')) {
  form.ariaBusy = 'true';
  followProgress(form.querySelector('output'), () => false);
}
if (byId('search')?.value) search();
