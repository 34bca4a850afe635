// @ts-check
// Every page works without this. It adds local times, copy buttons and live output.

const POLL_MS = 400;
const MAX_SHOWN_CHARS = 400_000;

for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

for (const button of document.querySelectorAll("button[data-copy]")) {
  button.removeAttribute("hidden");
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.getAttribute("data-copy") ?? "");
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

for (const output of document.querySelectorAll("pre.brief")) {
  output.scrollTop = output.scrollHeight;
}

/**
 * @param {Element} output
 * @returns {Promise<void>}
 */
async function follow(output) {
  let offset = Number(output.getAttribute("data-follow"));
  for (;;) {
    const response = await fetch(`${location.pathname}/more?offset=${offset}`);
    if (!response.ok) return location.reload();
    /** @type {{text: string, next_offset: number, must_reload: boolean, lost_end: string | null}} */
    const more = await response.json();
    const lostEnd = document.querySelector("#lost-end");
    if (more.must_reload || (more.lost_end !== null && !lostEnd)) return location.reload();
    const isAtBottom = innerHeight + scrollY >= document.body.scrollHeight - 40;
    if (lostEnd) lostEnd.textContent = more.lost_end;
    output.append(more.text);
    while (output.textContent.length > MAX_SHOWN_CHARS) output.firstChild?.remove();
    if (isAtBottom && more.text) scrollTo(0, document.body.scrollHeight);
    offset = more.next_offset;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

document.querySelectorAll("[data-follow]").forEach(follow);
