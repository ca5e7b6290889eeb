import { ensureCertificate } from "../apply/x509.js";
import { allFinished } from "../common/async.js";
import { decideTrust } from "../decide/apply.js";
import { certificateIn, secretRefOf } from "../model/certificates.js";
import type { Hop } from "../model/change.js";
import { liveIn } from "../model/live.js";
import { isRenewalDue } from "../model/record.js";
import { attemptOf, type ChangeState, type Step } from "./step.js";

/** Issues a hop's self-signed certificates where they are missing or due. Their callers learn a new CA first. */
export function issueCertificates({ cluster }: ChangeState, hop: Hop): Step {
  return {
    name: "certificates",
    // Only an update issues certificates, so until then a placeholder stands for one that is missing or due.
    preview(projection) {
      projection.hop.certificates = hop.certificates.map((request) => {
        const secret = isRenewalDue(projection.record) ? undefined : liveIn(projection, secretRefOf(request));
        return { ...(certificateIn(secret) ?? { certificate: "new", key: "new", ca: "new" }), request };
      });
    },
    async run(rollout) {
      const [{ run }, attempt] = [rollout, attemptOf(rollout)];
      const issuing = hop.certificates.map(async (request) => {
        const current = certificateIn(await cluster.get(secretRefOf(request)));
        const issued = await ensureCertificate(current, request.dnsNames, new Date());
        const callers = current && current.ca !== issued.ca ? request.trustedBy : [];
        for (const ref of callers.filter(({ kind }) => kind !== "ConfigMap"))
          await run.takeOn(attempt.execution, ref, (observed) => decideTrust(run.record, ref, issued.ca, observed));
        return { ...issued, request };
      });
      const certificates = await allFinished(issuing);
      attempt.certificates = certificates;
      attempt.renewAt = certificates.map(({ renewAt }) => renewAt.toISOString()).sort()[0];
    },
  };
}
