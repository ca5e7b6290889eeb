// The sandbox's `push-sample-catalog` command.
import { OlmError } from "../../provider/common/errors.js";
import { runTask } from "../task.js";
import { pushSampleCatalog } from "./catalog.js";

runTask(async (args) => {
  if (args.length > 0) {
    console.error(
      "Usage: push-sample-catalog\nPushes a small catalog to the sandbox's registry, and prints its image.",
    );
    return args[0] === "--help" || args[0] === "-h" ? 0 : 2;
  }
  const registry = process.env.SANDBOX_REGISTRY;
  if (!registry) throw new OlmError("SANDBOX_REGISTRY isn't set. Run this inside `npm run -s sandbox -- bash`.");
  console.log(await pushSampleCatalog(registry));
  return 0;
});
