// What pack.rs packs for the guard. link.cjs supplies this module, so it has no source.

export interface Pack {
  /** The text of the guard's files. */
  sources: Record<string, string>;
  /** Whether to say what was kept out. */
  trace: boolean;
  /** How many buckets the table has. */
  buckets: number;
  /** The shared libraries in covered packages, which the system's loader may open unseen. */
  libraries: string[];
  /** Node and the libraries that were hashed with it. */
  runtime: string[];
  /** The Node flags that take the next word for their value. */
  valueFlags: string[];
  /** The variables that load code: names, and prefixes that end in `*`. */
  loadsCode: string[];
  /** The variables that the user keeps whole. */
  keepEnv: string[];

  // find.cjs adds the rest.

  /** A descriptor of the pack, which stays open. */
  fd: number;
  /** What the ticket vouches for: the first line of a sealed pack, and all of any other. */
  bytes: Uint8Array;
  /** The URL of preload.mjs, with the ticket. */
  url: string;
}

export const pack: Pack;
