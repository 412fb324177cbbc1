import { constants } from "node:fs";

const { O_RDONLY, O_RDWR, O_WRONLY, O_CREAT, O_APPEND } = constants;

export type FileMode = "r" | "r+" | "w" | "w+" | "a";

interface ModeRules {
  readonly flags: number;
  readonly read: boolean;
  readonly write: boolean;
  readonly empties: boolean;
}

export const MODES: Record<FileMode, ModeRules> = {
  r: { flags: O_RDONLY, read: true, write: false, empties: false },
  "r+": { flags: O_RDWR, read: true, write: true, empties: false },
  w: { flags: O_WRONLY | O_CREAT, read: false, write: true, empties: true },
  "w+": { flags: O_RDWR | O_CREAT, read: true, write: true, empties: true },
  a: { flags: O_WRONLY | O_CREAT | O_APPEND, read: false, write: true, empties: false },
};
