// @ts-check
// The server takes any form twice without harm. This spares the owner the sight of it, and keeps a form's choices.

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

/**
 * Keeps a form's ticks for as long as its tab is open, so that they outlast a reload and a switch of language.
 * @param {HTMLFormElement} form
 * @param {string} key
 */
function keepChoices(form, key) {
  const choices = [...form.querySelectorAll("input")].filter((input) => input.type === "radio" || input.type === "checkbox");
  const kept = sessionStorage.getItem(key)?.split(" ");
  if (kept) for (const input of choices) input.checked = kept.includes(input.value);
  form.addEventListener("change", () => {
    sessionStorage.setItem(key, choices.filter((input) => input.checked).map((input) => input.value).join(" "));
  });
}

// This comes last, because a browser that allows no storage throws here.
for (const form of document.forms) {
  if (form.dataset.choicesKey) keepChoices(form, form.dataset.choicesKey);
}
