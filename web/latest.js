/** Work of which only the newest run counts: starting one aborts the one before. */
export class Latest {
  #controller = new AbortController();

  /**
   * @param {(signal: AbortSignal) => Promise<void>} work
   * @param {(error: unknown) => void} onError Not called for a run that was replaced.
   */
  async run(work, onError) {
    this.cancel();
    const { signal } = this.#controller;
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) onError(error);
    }
  }

  cancel() {
    this.#controller.abort();
    this.#controller = new AbortController();
  }
}
