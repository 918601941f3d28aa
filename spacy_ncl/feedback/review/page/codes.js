// The details of the codes that were looked at for one wording. Each is fetched once.

import { call } from "./server.js";

export class CodeCache {
  #requests = new Map();
  #loaded = new Map();

  constructor(wordingId) {
    this.wordingId = wordingId;
  }

  // Undefined until they have come.
  get(choice) {
    return choice ? this.#loaded.get(choice.code) : undefined;
  }

  fetch({ code }) {
    if (!this.#requests.has(code)) {
      const request = call("code", { id: this.wordingId, code });
      this.#requests.set(code, request);
      request.then(
        (details) => this.#loaded.set(code, details),
        () => this.#requests.delete(code),
      );
    }
    return this.#requests.get(code);
  }
}
