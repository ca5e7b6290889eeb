import { join } from "node:path";

/** The top of the repository. This file runs from dist/sandbox/. */
export const checkout = join(__dirname, "../..");
