// A TypeDoc plugin. Four interfaces inherit the same options, and the reference should explain each option once.
import type { Application, Context } from "typedoc" with { "resolution-mode": "import" };

export function load(app: Application): void {
  app.converter.on("resolveEnd", ({ project }: Context) => {
    for (const reflection of Object.values(project.reflections))
      if (reflection.isDeclaration() && reflection.inheritedFrom) project.removeReflection(reflection);
  });
}
