// The server renders every list and view; this script moves between them, edits, and follows a run.
// Text goes in through `textContent`. Only the server's markup goes in through `innerHTML`.

/** @typedef {{ text: string, seen: string }} Draft Unsaved text, and the text on disk that it began from. */
/** @typedef {{ path?: string, text?: string, state?: string, notice?: string, failed?: boolean }} Report */

const token = new URLSearchParams(location.search).get("token") ?? "";
/** @type {Map<string, Draft>} */
const drafts = new Map();
/** @type {{ stop: AbortController, replies: Map<string, string> } | null} */
let run = null;
let tab = "";
let refreshes = 0;
let noticeTimer = 0;

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => [...within.querySelectorAll(selector)].filter((e) => e instanceof HTMLElement);

/** @type {(selector: string, within?: ParentNode) => HTMLElement} */
function one(selector, within = document) {
  const [element] = all(selector, within);
  if (!element) throw new Error(`The page has no ${selector}`);
  return element;
}

const [list, view, notice] = [one("#list"), one("main"), one("#notice")];
const editors = () => [...view.querySelectorAll("textarea")];
const shownPath = () => all("[data-path].panes")[0]?.dataset.path;
/** @type {(editor: HTMLTextAreaElement) => string} */
const draftKey = (editor) => `${editor.name}:${editor.dataset.path ?? ""}`;

const isUnsaved = () => editors().some((editor) => drafts.has(draftKey(editor)));
/** @type {(editor: HTMLTextAreaElement) => string} */
const onDisk = (editor) => String(JSON.parse(editor.dataset.seen ?? '""'));

/** @type {(text: string, failed?: boolean) => void} */
function tell(text, failed = false) {
  notice.textContent = text;
  notice.classList.toggle("error", failed);
  clearTimeout(noticeTimer);
  if (!failed) noticeTimer = window.setTimeout(() => (notice.textContent = ""), 4000 + text.length * 40);
}

/** @type {(route: string, body?: object, signal?: AbortSignal) => Promise<Response>} */
async function request(route, body, signal) {
  const address = new URL(route, location.origin);
  address.searchParams.set("token", token);
  const post = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, { ...post, signal: signal ?? null }).catch(() => {
    throw new Error("aish serve does not answer. Copy any unsaved text before you start it again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @type {(error: unknown) => string} */
const reason = (error) => (error instanceof Error ? error.message : String(error));

/** The markup of a list or view, or its error as a paragraph. `null` rather than cover text that is unsaved.
 * @type {(route: string, unsaved?: boolean) => Promise<string | null>} */
async function markup(route, unsaved = false) {
  try {
    return await (await request(route)).text();
  } catch (error) {
    const paragraph = Object.assign(document.createElement("p"), { className: "empty", textContent: reason(error) });
    if (unsaved) tell(reason(error), true);
    return unsaved ? null : paragraph.outerHTML;
  }
}

/** @type {WeakMap<HTMLElement, string>} */
const painted = new WeakMap();

/** Replaces a region's content, keeping the focus, the caret and what is scrolled or folded.
 * @type {(region: HTMLElement, html: string, samePlace: boolean) => void} */
function paint(region, html, samePlace) {
  if (painted.get(region) === html) return;
  painted.set(region, html);
  const stateful = "a, button, details, textarea, .items, .scroll, .rendered";
  const [before, focused] = [all(stateful, region), document.activeElement];
  const scrolled = before.map((element) => element.scrollTop);
  region.innerHTML = html;
  if (!samePlace) return;
  all(stateful, region).forEach((element, index) => {
    const old = before[index];
    if (old?.tagName !== element.tagName) return;
    if (old instanceof HTMLDetailsElement) element.toggleAttribute("open", old.open);
    if (element.matches("textarea, .rendered")) element.hidden = old.hidden;
    if (old instanceof HTMLTextAreaElement && element instanceof HTMLTextAreaElement) {
      element.value = drafts.get(draftKey(element))?.text ?? element.value;
      element.setSelectionRange(old.selectionStart, old.selectionEnd);
    }
    // Enter must not land on another file's MERGE button once the list has moved up.
    if (old === focused && old.dataset.path === element.dataset.path) element.focus();
    element.scrollTop = scrolled[index] ?? 0;
  });
}

/** Shows what the address names, as it is on disk now. @type {(samePlace?: boolean) => Promise<void>} */
async function refresh(samePlace = true) {
  const [turn, place] = [++refreshes, /^#((prompt|conversation|checkpoints|changes)\?.*)/.exec(location.hash)];
  const named = /^#(prompt|c)/.exec(location.hash)?.[1];
  const wanted = (tab = named ? (named === "prompt" ? "prompts" : "conversations") : (list.dataset.start ?? ""));
  // Moving within a list leaves the list as it is.
  const listing = samePlace || tab !== list.dataset.tab || !place ? markup(`/list/${tab}`) : null;
  const viewing = place ? await markup(`/view/${place[1] ?? ""}`, samePlace && isUnsaved()) : null;
  if (turn === refreshes && viewing !== null) paint(view, viewing, samePlace);
  decorate();
  const items = await listing;
  if (items !== null && tab === wanted) {
    paint(list, items, tab === list.dataset.tab);
    list.dataset.tab = tab;
  }
  if (turn === refreshes && !place) {
    const first = list.querySelector("a");
    if (first) location.replace(first.hash);
    else paint(view, "", false);
  }
  decorate();
}

/** Lays what only this page knows over the server's markup: the selection, drafts and a run's text. */
function decorate() {
  const query = location.hash.replace(/^[^?]*/, "");
  for (const link of list.querySelectorAll("a")) {
    link.ariaCurrent = String(link.hash.replace(/^[^?]*/, "") === query);
    // Tab passes over the list in one step; arrows and j and k move within it.
    link.tabIndex = link.ariaCurrent === "true" ? 0 : -1;
    link.classList.toggle("unsaved", ["prompt", "reply"].some((side) => drafts.has(`${side}:${link.dataset.path ?? ""}`)));
  }
  const state = all("a[aria-current=true][data-path] .badge", list)[0]?.dataset.state;
  for (const badge of all(".bar .badge")) {
    badge.textContent = badge.dataset.state = state ?? "";
    badge.hidden = !state;
  }
  for (const link of all("aside .tabs a")) link.ariaCurrent = String(link.getAttribute("href") === `#${tab}`);
  for (const old of all(".pane .conflict")) old.remove();
  for (const editor of editors()) {
    const draft = drafts.get(draftKey(editor));
    if (!draft) continue;
    if (editor.value !== draft.text) editor.value = draft.text;
    showEditor(editor, true);
    if (draft.seen === onDisk(editor)) continue;
    const conflict = /** @type {HTMLTemplateElement} */ (one("#conflict")).content.cloneNode(true);
    editor.before(conflict);
    one(".conflict pre", editor.parentElement ?? view).textContent = editor.defaultValue;
  }
  showButtons();
  showStream();
}

function showButtons() {
  for (const button of all("[data-action=save]")) button.toggleAttribute("disabled", !isUnsaved());
  for (const button of all("[data-action=generate]")) button.hidden = run !== null;
  for (const button of all("[data-action=stop]")) button.hidden = run === null;
}

function showStream() {
  const text = run?.replies.get(shownPath() ?? "");
  if (text === undefined) return;
  const rendered = one(".rendered", view);
  const following = rendered.scrollHeight - rendered.scrollTop - rendered.clientHeight < 40;
  rendered.replaceChildren(Object.assign(document.createElement("div"), { className: "streaming", textContent: text }));
  painted.delete(view);
  if (following) rendered.scrollTop = rendered.scrollHeight;
}

/** @type {(editor: HTMLTextAreaElement, shown: boolean) => void} */
function showEditor(editor, shown) {
  const [rendered] = all(".rendered", editor.parentElement ?? view);
  if (rendered) [editor.hidden, rendered.hidden] = [!shown, shown];
}

async function save() {
  try {
    for (const editor of editors()) {
      const [key, side, path] = [draftKey(editor), editor.name, editor.dataset.path];
      const draft = drafts.get(key);
      if (!draft) continue;
      editor.dataset.seen = await (await request("/save", { path, side, ...draft })).text();
      const typedSince = drafts.get(key);
      if (typedSince && typedSince !== draft) typedSince.seen = onDisk(editor);
      else if (drafts.delete(key)) showEditor(editor, false);
      tell("Saved.");
    }
  } finally {
    await refresh();
  }
}

/** @type {(title: string, detail: string) => Promise<boolean>} */
function ask(title, detail) {
  const dialog = /** @type {HTMLDialogElement} */ (one("#question"));
  one("h2", dialog).textContent = title;
  one("p", dialog).textContent = detail;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => { resolve(dialog.returnValue === "yes"); }));
}

/** @type {(response: Response) => AsyncGenerator<Report>} */
async function* reports(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; (chunk = await reader?.read()) && !chunk.done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) yield JSON.parse(line);
  }
}

/** One reply, or with no path all that are missing or stale. @type {(path?: string) => Promise<void>} */
async function generate(path) {
  await save();
  /** @type {{ title: string, detail: string, count: number }} */
  const { title, detail, count } = await (await request("/plan", { path })).json();
  if (count === 0) return tell(title);
  if (!(await ask(title, detail))) return;
  const { stop, replies } = (run = { stop: new AbortController(), replies: new Map() });
  showButtons();
  try {
    for await (const report of reports(await request("/generate", { path, count }, stop.signal))) {
      if (report.notice) tell(report.notice, report.failed);
      if (report.path === undefined) continue;
      if (report.state === "writing" || report.text) replies.set(report.path, report.text ? (replies.get(report.path) ?? "") + report.text : "");
      else replies.delete(report.path);
      if (report.state) showState(report.path, report.state);
      if (report.path !== shownPath()) continue;
      if (replies.has(report.path)) showStream();
      else await refresh();
    }
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    tell("Stopped. Finished replies are kept.");
  } finally {
    run = null;
    await refresh();
  }
}

/** @type {(path: string, state: string) => void} */
function showState(path, state) {
  for (const badge of all(`:is(a, .bar)[data-path="${CSS.escape(path)}"] .badge`)) badge.textContent = badge.dataset.state = state;
  painted.delete(list);
}

/** @type {(button: HTMLElement) => HTMLTextAreaElement} */
const editorBeside = (button) => /** @type {HTMLTextAreaElement} */ (one("textarea", button.closest(".pane") ?? view));

/** @type {Record<string, (button: HTMLElement) => Promise<void> | void>} */
const actions = {
  save,
  generate: (button) => generate(button.dataset.path),
  stop: () => run?.stop.abort(),
  keys: () => /** @type {HTMLDialogElement} */ (one("#keys")).showModal(),
  async edit(button) {
    const editor = editorBeside(button);
    if (editor.hidden === false && drafts.has(draftKey(editor))) return save();
    showEditor(editor, editor.hidden !== false);
    editor.focus();
  },
  async overwrite(button) {
    const editor = editorBeside(button);
    drafts.set(draftKey(editor), { text: editor.value, seen: onDisk(editor) });
    await save();
  },
  revert(button) {
    const editor = editorBeside(button);
    drafts.delete(draftKey(editor));
    editor.value = editor.defaultValue;
    decorate();
  },
  async merge(button) {
    try {
      tell(await (await request("/merge", { ...button.dataset })).text());
    } finally {
      await refresh();
    }
  },
  async export({ dataset }) {
    const file = await (await request(dataset.route ?? "")).blob();
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: dataset.name });
    link.click();
    URL.revokeObjectURL(link.href);
  },
};

/** @type {(step: number) => void} */
function move(step) {
  const links = all("a", list).filter((link) => !link.closest("details:not([open])"));
  const next = links[links.findIndex((link) => link.ariaCurrent === "true") + step];
  if (!next) return;
  next.focus();
  next.click();
  decorate();
}

addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("[data-action]");
  if (!(button instanceof HTMLElement) || button.ariaBusy === "true") return;
  button.ariaBusy = "true";
  void (async () => actions[button.dataset.action ?? ""]?.(button))()
    .catch((/** @type {unknown} */ error) => tell(reason(error), true))
    .finally(() => (button.ariaBusy = null));
});

addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLTextAreaElement)) return;
  const seen = drafts.get(draftKey(target))?.seen ?? onDisk(target);
  drafts.set(draftKey(target), { text: target.value, seen });
  showButtons();
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (document.querySelector("dialog[open]") || !(target instanceof HTMLElement)) return;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (key === "Escape") {
    notice.textContent = "";
    target.blur();
  } else if (key === "s" && (event.ctrlKey || event.metaKey)) {
    all("[data-action=save]")[0]?.click();
  } else if (modified || target instanceof HTMLTextAreaElement) {
    return;
  } else if (key === "j" || key === "k" || (list.contains(target) && /^Arrow(Down|Up)/.test(key))) {
    move(key === "j" || key === "ArrowDown" ? 1 : -1);
  } else {
    const [control] = all(`[data-key="${CSS.escape(key)}"]:not([hidden])`);
    if (!control) return;
    if (control instanceof HTMLTextAreaElement) control.focus();
    else control.click();
  }
  event.preventDefault();
});

addEventListener("hashchange", () => void refresh(false));
addEventListener("focus", () => void refresh());
addEventListener("beforeunload", (event) => {
  if (drafts.size > 0 || run) event.preventDefault();
});
void refresh(false);
