// @ts-check
// Every page works without this. It adds copy buttons, approvals as they come, and live output.

const APPROVALS_POLL_MS = 1500;
const OUTPUT_POLL_MS = 400;
/** A request that has just appeared or moved may be under a click that was meant for something else. */
const READING_MS = 800;
const COPIED_MS = 1500;
const MAX_SHOWN_CHARS = 400_000;

/**
 * @param {number} milliseconds
 * @returns {Promise<void>}
 */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * @param {string} selector
 * @param {boolean} isShown
 * @returns {void}
 */
function show(selector, isShown) {
  for (const element of document.querySelectorAll(selector)) element.toggleAttribute("hidden", !isShown);
}

/**
 * Gives null if there is no answer, and lets the page say why. What it showed of a running command is then not known.
 * @param {string} address
 * @returns {Promise<any>}
 */
async function ask(address) {
  const response = await fetch(address).catch(() => null);
  const answer = response?.ok ? await response.json().catch(() => null) : null;
  show("#offline", response === null);
  show("#signed-out", response?.status === 401);
  show("[data-offline]", answer === null);
  show("[data-live]", answer !== null);
  return answer;
}

/**
 * @param {Element} button
 * @returns {void}
 */
function enableCopy(button) {
  const label = button.textContent;
  button.removeAttribute("hidden");
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.getAttribute("data-copy") ?? "");
    button.textContent = button.getAttribute("data-copied");
    await pause(COPIED_MS);
    button.textContent = label;
  });
}

/**
 * Keeps the parts that wait for something, such as a tunnel, as the server would show them now.
 * @returns {Promise<void>}
 */
async function refreshParts() {
  const shown = new Map([...document.querySelectorAll("[data-refresh]")].map((part) => [part, part.innerHTML]));
  while (shown.size > 0) {
    await pause(APPROVALS_POLL_MS);
    const html = await fetch(location.href).then((response) => response.text()).catch(() => "");
    const fresh = new DOMParser().parseFromString(html, "text/html");
    for (const [part, old] of shown) {
      const next = fresh.getElementById(part.id);
      if (next === null || next.innerHTML === old) continue;
      shown.set(part, next.innerHTML);
      part.replaceChildren(...next.childNodes);
      part.querySelectorAll("button[data-copy]").forEach(enableCopy);
    }
  }
}

void refreshParts();
document.querySelectorAll("button[data-copy]").forEach(enableCopy);

for (const output of document.querySelectorAll("pre.brief")) {
  output.scrollTop = output.scrollHeight;
}

const canNotify = "Notification" in window;
show("#notify", canNotify && Notification.permission === "default");
document.querySelector("#notify")?.addEventListener("click", async () => {
  show("#notify", (await Notification.requestPermission()) === "default");
});

let readingTimer = 0;

/**
 * @param {Element} cards
 * @returns {void}
 */
function holdButtons(cards) {
  for (const button of cards.querySelectorAll("button")) button.disabled = true;
  clearTimeout(readingTimer);
  readingTimer = setTimeout(() => cards.querySelectorAll("button").forEach((button) => (button.disabled = false)), READING_MS);
}

/**
 * Cards that are still wanted stay as they are, with any reason that is being typed.
 * @param {Element} cards
 * @param {string} html The server has escaped every text in it.
 * @returns {void}
 */
function replaceCards(cards, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const [present, wanted] = [[...cards.children], [...template.content.children]];
  if (present.map((card) => card.id).join() === wanted.map((card) => card.id).join()) return;
  for (const card of present) {
    if (!wanted.some((other) => other.id === card.id)) card.remove();
  }
  wanted.forEach((card, index) => {
    if (cards.children[index]?.id !== card.id) cards.insertBefore(card, cards.children[index] ?? null);
  });
  holdButtons(cards);
}

/**
 * @param {Element} cards
 * @returns {boolean}
 */
function hasRequest(cards) {
  return cards.querySelector("section") !== null;
}

/**
 * @param {Element} cards
 * @returns {void}
 */
function pointToRequests(cards) {
  const { top, bottom } = cards.getBoundingClientRect();
  show("#out-of-sight", hasRequest(cards) && (bottom < 0 || top > innerHeight));
}

/**
 * An answer to one request loads the page anew, so the reasons that are typed on the others are kept for this tab.
 * @param {Element} cards
 * @returns {void}
 */
function keepReasons(cards) {
  for (const card of cards.children) {
    const field = card.querySelector("input[name=reason]");
    if (!(field instanceof HTMLInputElement)) continue;
    field.value ||= sessionStorage.getItem(card.id) ?? "";
    field.oninput = () => sessionStorage.setItem(card.id, field.value);
  }
}

/**
 * @param {Element} cards
 * @returns {Promise<void>}
 */
async function watchApprovals(cards) {
  const title = document.title.slice(hasRequest(cards) ? document.title.indexOf(" ") + 1 : 0);
  const parameters = new URLSearchParams({ from: cards.getAttribute("data-from") ?? "", language: document.documentElement.lang });
  const announced = new Set([...cards.children].map((card) => card.id.replace("request-", "")));
  holdButtons(cards);
  keepReasons(cards);
  addEventListener("scroll", () => pointToRequests(cards));
  for (;;) {
    await pause(APPROVALS_POLL_MS);
    /** @type {{requests: {id: string, text: string}[], html: string}} */
    const { requests, html } = (await ask(`/console/approvals/waiting?${parameters}`)) ?? { requests: [], html: "" };
    replaceCards(cards, html);
    keepReasons(cards);
    pointToRequests(cards);
    show("#none-waiting", requests.length === 0);
    document.title = requests.length > 0 ? `(${requests.length}) ${title}` : title;
    for (const { id, text } of requests.filter((request) => !announced.has(request.id))) {
      announced.add(id);
      if (canNotify && Notification.permission === "granted") {
        // With one tag, several open tabs make one notification.
        new Notification("onputer", { body: text, tag: id }).addEventListener("click", () => {
          focus();
          cards.scrollIntoView();
        });
      }
    }
  }
}

/**
 * @param {Element} output
 * @returns {Promise<void>}
 */
async function follow(output) {
  /** @type {string | null} Null asks for the end. */
  let offset = output.getAttribute("data-follow");
  const unfinished = output.querySelector("#unfinished") ?? document.createElement("span");
  history.scrollRestoration = "manual";
  scrollTo(0, document.body.scrollHeight);
  for (;;) {
    /** @type {{text: string, next_offset: number, phase: string, is_behind: boolean, lost_end: string | null, unfinished: string} | null} */
    const more = await ask(`${location.pathname}/more${offset === null ? "" : `?offset=${offset}`}`);
    if (more && more.phase !== output.getAttribute("data-phase")) return location.reload();
    if (more?.is_behind) {
      offset = null;
      continue;
    }
    if (more) {
      const isAtBottom = innerHeight + scrollY >= document.body.scrollHeight - 80;
      if (offset === null) {
        output.replaceChildren(unfinished);
        show("#earlier", true);
      }
      if (more.text) unfinished.before(more.text);
      if (unfinished.textContent !== more.unfinished) unfinished.textContent = more.unfinished;
      while (output.textContent.length > MAX_SHOWN_CHARS && output.firstChild !== unfinished) {
        output.firstChild?.remove();
        show("#earlier", true);
      }
      show("#lost", more.lost_end !== null);
      document.querySelector("#lost-end")?.replaceChildren(more.lost_end ?? "");
      if (isAtBottom && (more.text || more.lost_end || more.unfinished)) scrollTo(0, document.body.scrollHeight);
      offset = String(more.next_offset);
    }
    await pause(more ? OUTPUT_POLL_MS : APPROVALS_POLL_MS);
  }
}

document.querySelectorAll("#waiting").forEach(watchApprovals);
document.querySelectorAll("[data-follow]").forEach(follow);
// The end of a command loads its page anew, and whoever was following it wants to see how it ended.
if (history.scrollRestoration === "manual") scrollTo(0, document.body.scrollHeight);
