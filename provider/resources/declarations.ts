import type { dynamic } from "@pulumi/pulumi";
import type { Declaration } from "../model/program.js";
import type { Session } from "./session.js";

interface DeclarationProps {
  /** A `Declaration` as JSON. */
  readonly declared?: string;
}

/**
 * Hears of an Extension or Operand that Pulumi may have skipped. The program sends it as a read, the one call that
 * neither `--target` nor `--continue-on-error` leaves out.
 */
export function declarationProvider(session: Session): Pick<dynamic.ResourceProvider, "read"> {
  return {
    read(id, props) {
      const { declared } = props as DeclarationProps;
      // It holds for one run, so the state keeps nothing of it, and a refresh drops the entry.
      if (declared === undefined) return Promise.resolve({ id: "", props: {} });
      session.declarations.push(JSON.parse(declared) as Declaration);
      return Promise.resolve({ id, props: {} });
    },
  };
}
