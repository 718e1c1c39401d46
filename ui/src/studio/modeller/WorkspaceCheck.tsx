import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { api } from "../../api/client";
import { queries } from "../../api/hooks";
import { useWorkspace } from "../../app/session";
import { messages } from "../../i18n";
import { Notice } from "../../kit";

const m = messages(
  {
    from: {
      workspace: (_: string) => "The workspace",
      type: (name: string) => `The ticket type “${name}”`,
      draft: (name: string) => `The published ${name}`,
    },
    needs: {
      process: (key: string) => `needs the process “${key}”, which is not published.`,
      decision: (key: string) => `needs the decision “${key}”, which is not published.`,
      form: (key: string) => `needs the form “${key}”, which is not published.`,
    },
    meant: (key: string) => `Did you mean “${key}”?`,
    unchecked: (cause: string) => `What is live could not be checked: ${cause}`,
  },
  {
    from: { workspace: () => "Пространству", type: (name) => `Типу заявок «${name}»`, draft: (name) => `Опубликованной модели ${name}` },
    needs: {
      process: (key) => `нужен процесс «${key}», но он не опубликован.`,
      decision: (key) => `нужно решение «${key}», но оно не опубликовано.`,
      form: (key) => `нужна форма «${key}», но она не опубликована.`,
    },
    meant: (key) => `Возможно, имелось в виду «${key}».`,
    unchecked: (cause) => `Не удалось проверить, что опубликовано: ${cause}`,
  },
);

const name = "workspace-check";

/** The check reads every published file, so it does not follow each event. It runs again when the basis changes. */
export function useWorkspaceCheck(basis?: unknown) {
  const { key } = useWorkspace();
  return useQuery({
    queryKey: [name, key, basis],
    queryFn: () => api.get("/workspaces/{key}/check", { path: { key } }),
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: true,
    refetchInterval: 30_000,
    gcTime: 0,
  });
}

export const checkWorkspaceAgain = () => queries.invalidateQueries({ queryKey: [name] });

/** Lists what the workspace, its ticket types and its published models refer to in vain. */
export function MissingDefinitions({ basis }: { basis?: unknown }) {
  const { data, error } = useWorkspaceCheck(basis);
  if (error) return <Notice tone="warning">{m.unchecked(error.message)}</Notice>;
  if (!data?.missing.length) return null;
  return (
    <Notice tone="warning">
      {data.missing.map(({ from, name, kind, key, meant }, i) => (
        <p key={i}>
          {m.from[from](name)} {m.needs[kind](key)} {meant && m.meant(meant)}
        </p>
      ))}
    </Notice>
  );
}
