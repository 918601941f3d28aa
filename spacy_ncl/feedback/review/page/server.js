// Calls to the server.

import { $ } from "./dom.js";

const TIMEOUT = 30_000;

export async function call(route, fields = {}) {
  let response, body;
  try {
    response = await fetch(`/api/${route}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", Authorization: `Bearer ${sessionStorage.token}` },
      body: JSON.stringify({ reviewer: sessionStorage.reviewer, ...fields }),
      signal: AbortSignal.timeout(TIMEOUT),
    });
    body = await response.json();
  } catch {
    throw new Error("The server does not answer; check that `spacy-ncl review` is running.");
  }
  if (response.status === 401) dispatchEvent(new CustomEvent("signed-out", { detail: body.error }));
  if (!response.ok) throw new Error(body.error);
  return body;
}

export const showFault = (error) => ($("offline").textContent = error?.message ?? "");

let busy = false;
export const isBusy = () => busy;

// One change at a time, so that a hasty key cannot reach a wording that is not yet on the screen.
export async function exclusively(work) {
  if (busy) return;
  busy = true;
  try {
    await work();
  } catch (error) {
    showFault(error);
  } finally {
    busy = false;
  }
  dispatchEvent(new Event("store-changed"));
}
