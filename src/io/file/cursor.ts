/** Where a write without an offset goes. */
export class Cursor {
  /** How often a write has named its own offset. */
  #jumps = 0;

  constructor(public offset: number) {}

  /** Moves past a write that is planned. If that fails, call the result, so that a retry replaces it. */
  pass(start: number, end: number, follows: boolean): () => void {
    const jumps = follows ? this.#jumps : ++this.#jumps;
    this.offset = end;
    return () => {
      if (jumps === this.#jumps) this.offset = Math.min(this.offset, start);
    };
  }
}
