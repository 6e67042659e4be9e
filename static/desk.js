// Conveniences on top of pages that work without them. Behaviour is asked for with data attributes.
"use strict";

document.documentElement.classList.add("js");

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

function announce(text) {
  const announcer = one("#announcer");
  if (announcer) announcer.textContent = text;
}

// Requests that go wrong. A missing answer says nothing about what the server did, so neither do we.

const isPoll = (element) => (element.getAttribute("hx-trigger") ?? "").includes("every");

function showNotice(source, kind, text) {
  const notice = one("#notice");
  if (!notice || (isPoll(source) && !notice.hidden && !notice.fromPoll)) return;
  notice.fromPoll = isPoll(source);
  one("span", notice).textContent = text ?? notice.dataset[kind];
  one("a", notice).href = source.closest("[data-record]")?.dataset.record ?? location.pathname + location.search;
  // An open dialog would cover the notice. What was typed in it stays there.
  if (!notice.fromPoll) all("dialog[open]").forEach((dialog) => dialog.close());
  notice.hidden = false;
}

on("click", "#notice button", (button) => (button.parentElement.hidden = true));

for (const type of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(type, ({ detail }) => showNotice(detail.elt, isPoll(detail.elt) ? "offline" : "dropped"));
}

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, elt } = event.detail;
  const isPlainText = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  // A proxy's errors can be plain text too, but only the desk's say when to try again.
  const isExplained = isPlainText && (xhr.status < 500 || (xhr.getResponseHeader("Retry-After") && !isPoll(elt)));
  // A poll must not carry someone off to the sign-in page while they type.
  if (xhr.status === 401 && isPoll(elt)) showNotice(elt, "signedOut");
  else if (xhr.status >= 400 && isExplained) showNotice(elt, "broken", xhr.responseText);
  else if (xhr.status >= 500) showNotice(elt, "broken");
  else {
    const notice = one("#notice");
    if (notice && (notice.fromPoll || !isPoll(elt))) notice.hidden = true;
    return;
  }
  event.preventDefault();
});

// A refused form comes back as HTML with a 4xx status, which htmx would drop.
htmx.config.responseHandling = [{ code: "204", swap: false }, { code: "[234]..", swap: true }, { code: "...", swap: false }];

// Polls rest in a hidden tab, and never replace what someone is working in.

function isChanged(field) {
  if (field.matches("option")) return field.selected !== field.defaultSelected;
  return field.matches("[type=checkbox], [type=radio]") ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

function isBeingEdited(region) {
  // A tick box that has an id gets the focus back after a swap.
  const inUse = one("dialog[open], :is(input, textarea, select):focus:not([type=checkbox][id]), .pager :focus", region);
  return Boolean(inUse) || all("input, textarea", region).some(isChanged);
}

// Only what a person does puts off the idle timeout. A form that is sent again before any answer is the same sending.
let answersSeen = 0;

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (!isPoll(detail.elt)) Object.assign(detail.headers, { "X-By-Hand": "true", "X-Answers-Seen": answersSeen });
});

document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (!isPoll(detail.elt) && detail.xhr.status < 400) answersSeen += 1;
});

document.addEventListener("htmx:beforeRequest", (event) => {
  if (isPoll(event.detail.elt) && document.hidden) event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (isPoll(detail.requestConfig.elt) && isBeingEdited(detail.target)) detail.shouldSwap = false;
});

// Focus

function takeFocus() {
  const wanted = all("[data-focus]");
  (wanted.find((element) => element.matches("[role=alert]")) ?? wanted[0])?.focus();
  wanted.forEach((element) => element.removeAttribute("data-focus"));
}

document.addEventListener("htmx:afterSettle", ({ detail }) => {
  if (!detail.requestConfig || !isPoll(detail.requestConfig.elt)) takeFocus();
});
takeFocus();

// The browser may keep a whole page in memory for its Back button, and show it after a sign-out.
window.addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
  // Otherwise it puts back what was typed, and tells nobody. A total that is worked out from the form must hear of it.
  const isRestored = (form) => all("input, textarea, option", form).some(isChanged);
  setTimeout(() => all("form").filter(isRestored).forEach((form) => form.dispatchEvent(new Event("input"))));
});

// Dialogs, menus, filters and copying

on("click", "[data-dialog]", (opener, event) => {
  const dialog = one(opener.dataset.dialog);
  if (!dialog) return;
  event.preventDefault();
  dialog.showModal();
});

on("click", "[data-close]", (closer, event) => {
  const dialog = closer.closest("dialog");
  if (!dialog) return;
  event.preventDefault();
  dialog.close();
});

document.addEventListener("click", ({ target }) => {
  all(".menu[open]").filter((menu) => !menu.contains(target)).forEach((menu) => (menu.open = false));
});

on("change", "form[data-auto-submit]", (form) => form.requestSubmit());

on("click", "[data-copy]", async (button) => {
  const source = button.dataset.copy ? one(button.dataset.copy) : one(".copy-value", button.parentElement);
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent.trim());
  } catch {
    // Over plain HTTP there is no clipboard to write to. Selected, the text is one keystroke away.
    if (source.select) source.select();
    else getSelection().selectAllChildren(source);
    return;
  }
  const label = one("span", button) ?? button;
  const copied = one("#announcer")?.dataset.copied ?? label.textContent;
  button.dataset.label ??= label.textContent;
  label.textContent = copied;
  announce(copied);
  setTimeout(() => (label.textContent = button.dataset.label), 1500);
});

// Passkeys. The server makes the challenge and checks the answer: this only carries them.

const toBytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const toText = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

async function askDevice(ceremony, options) {
  options.challenge = toBytes(options.challenge);
  const named = [options.user ?? [], options.allowCredentials ?? [], options.excludeCredentials ?? []].flat();
  named.forEach((each) => (each.id = toBytes(each.id)));
  const { id, type, response } = await navigator.credentials[ceremony]({ publicKey: options });
  const parts = ["clientDataJSON", ...(ceremony === "get" ? ["authenticatorData", "signature"] : ["attestationObject"])];
  return { id, rawId: id, type, response: Object.fromEntries(parts.map((part) => [part, toText(response[part])])) };
}

on("click", "[data-passkey]", async ({ form, dataset }) => {
  const failure = one("[data-passkey-failed]", form);
  failure.hidden = true;
  try {
    form.elements.credential.value = JSON.stringify(await askDevice(dataset.passkey, JSON.parse(dataset.options)));
  } catch {
    failure.hidden = false;
    return;
  }
  form.requestSubmit();
});

// Enter in the name of a new passkey would send the form before there is one.
on("submit", "form:has([data-passkey=create])", (form, event) => {
  if (form.elements.credential.value) return;
  event.preventDefault();
  one("[data-passkey]", form).click();
});

// Keyboard shortcuts

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") all(".menu[open]").forEach((menu) => (menu.open = false));
  const isTyping = event.target.closest?.("textarea, select, input:not([type=checkbox], [type=radio])");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]")) return;
  if (document.cookie.split("; ").includes("shortcuts=off")) return;
  const target = all("[data-key]").find((element) => element.dataset.key === event.key?.toLowerCase());
  if (!target) return;
  event.preventDefault();
  if (target.matches("input[type=search]")) target.focus();
  else target.click();
});

const useShortcuts = one("#use-shortcuts");
if (useShortcuts) useShortcuts.checked = !document.cookie.split("; ").includes("shortcuts=off");
on("change", "#use-shortcuts", ({ checked }) => {
  document.cookie = `shortcuts=off; path=/; samesite=lax; max-age=${checked ? 0 : 365 * 24 * 60 * 60}`;
});

// A form that was refused comes back outside its dialog, with the focus on its list of problems.
on("keydown", ":is(dialog, #workspace) form:has(textarea)", (form, event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.repeat) return;
  event.preventDefault();
  form.requestSubmit();
});

// The queue and its reviews. htmx keeps no copies of pages, so Back and Forward load them afresh.

const here = () => location.pathname + location.search;
let shownAddress = here();
let queueScroll = 0;

window.addEventListener("popstate", () => {
  if (here() !== shownAddress) location.reload();
});

function showOpenRow() {
  const list = one(".side #queue-live");
  const row = list && one(".open", list);
  if (list) list.scrollTop = queueScroll;
  if (!row) return;
  const [frame, box] = [list.getBoundingClientRect(), row.getBoundingClientRect()];
  if (box.top < frame.top || box.bottom > frame.bottom) list.scrollTop += box.top - frame.top - frame.height / 3;
}
showOpenRow();

on("htmx:beforeSwap", "#workspace", () => (queueScroll = one("#queue-live")?.scrollTop ?? 0));

on("htmx:afterSwap", "#workspace", (workspace, { target, detail }) => {
  if (target !== workspace) return;
  const address = one("[data-address]", workspace).dataset.address;
  if (address !== here()) history.pushState(null, "", address);
  shownAddress = here();
  if (detail.requestConfig.verb === "post") waitForQuiet();
  if (!workspace.contains(document.activeElement) || one(".review")) {
    one("[data-landing]", workspace).focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  showOpenRow();
  announce(one(".messages", workspace)?.textContent ?? "");
});

// After a decision the next proposal appears under the same finger. It can be approved only once the keys and the
// mouse have been still for a moment, so that a held key, a double click or drumming never approves it unseen.

const QUIET_MS = 600;
let quietTimer = null;

function waitForQuiet() {
  clearTimeout(quietTimer);
  all("[data-approves]").forEach((button) => button.setAttribute("aria-disabled", "true"));
  quietTimer = setTimeout(() => {
    quietTimer = null;
    all("[data-approves]").forEach((button) => button.removeAttribute("aria-disabled"));
  }, QUIET_MS);
}

function refuseUnmeantApproval(event) {
  if (quietTimer) waitForQuiet();
  if (!event.target.closest?.("[data-approves]")) return;
  const isPress = event.type === "click" || event.key === "Enter" || event.key === " ";
  if (isPress && (quietTimer || event.repeat || event.detail > 1)) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}
for (const type of ["click", "keydown"]) document.addEventListener(type, refuseUnmeantApproval, { capture: true });

function countSelected(form) {
  one("[data-selected]", form).textContent = all(":checked", form).length || "";
}

on("change", "[data-selection]", countSelected);

on("click", "[data-select-clean]", ({ form }) => {
  const boxes = all("[data-clean]", form);
  const select = boxes.some((box) => !box.checked);
  boxes.forEach((box) => (box.checked = select));
  countSelected(form);
});
