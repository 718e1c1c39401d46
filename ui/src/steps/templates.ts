import { useGet } from "../api/hooks";

/** What the app itself reads of one of Camunda's element templates. */
export interface Template {
  id: string;
  name: string;
  version?: number;
  $schema?: string;
}

export function useTemplates(tenant: string, live = true) {
  const { data, error } = useGet("/element-templates", { query: { tenant } }, { live });
  return error ? [] : (data?.items as Template[] | undefined);
}

/** Templates for Camunda 8 name its schema. */
export const dialectOfTemplate = ({ $schema }: Template) => ($schema?.includes("zeebe") ? "camunda8" : "camunda7");
