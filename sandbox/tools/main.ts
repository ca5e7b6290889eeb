// Installs the tools for the options given as JSON, on behalf of a caller that can't wait asynchronously.
import { runTask } from "../task.js";
import { provideTools, type ToolOptions } from "./index.js";

runTask(async ([options = "{}"]) => {
  await provideTools({ ...(JSON.parse(options) as ToolOptions), quiet: true });
  return 0;
});
