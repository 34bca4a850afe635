// @ts-check
// The server takes any form twice without harm. This spares the owner the sight of it.

/** After this long, a form whose answer has not come can be sent again. */
const RESEND_MS = 10_000;

// The second click of a double click may land on another button, of the page that the first one opened.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button, a.button")) event.preventDefault();
}, true);

let sentAt = -Infinity;
addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement) || event.target.method !== "post") return;
  if (performance.now() - sentAt < RESEND_MS) return event.preventDefault();
  sentAt = performance.now();
});
addEventListener("pageshow", () => (sentAt = -Infinity));

// If this page is the answer to a form, a reload now asks for the page and does not send the form again.
history.replaceState(null, "", location.href);
