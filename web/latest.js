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

/** How long an answer may take before a rough one is asked for too. */
const PATIENCE_MS = 100;

/**
 * Asks for an exact answer. If that is slow, a rough one is shown until it comes.
 * @template T
 * @param {(isQuick: boolean) => Promise<T>} ask @param {(rough: T) => void} showRough
 * @param {boolean} [isKnownSlow] Then the rough one is asked for first, and has the server to itself.
 */
export async function withPreview(ask, showRough, isKnownSlow = false) {
  let isWaiting = true;
  const preview = () =>
    ask(true).then(
      (rough) => isWaiting && showRough(rough),
      // The exact request reports what is wrong.
      () => {},
    );
  if (isKnownSlow) await preview();
  const timer = isKnownSlow ? undefined : setTimeout(preview, PATIENCE_MS);
  try {
    return await ask(false);
  } finally {
    isWaiting = false;
    clearTimeout(timer);
  }
}
