// @ts-check
// Makes a passkey, and shows the code to type at the terminal.

import { post, registration } from "./passkey.js";

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const status = /** @type {HTMLElement} */ (document.getElementById("status"));
const problem = /** @type {HTMLElement} */ (document.getElementById("problem"));

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const code = await (await post("/passkey", { body: await registration() })).text();
    form.remove();
    Object.assign(status, { hidden: false, textContent: `To finish, type this code at the terminal: ${code}` });
  } catch (error) {
    problem.textContent = /** @type {Error} */ (error).message;
  }
});
