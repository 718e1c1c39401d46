import type { Schemas } from "../api/client";
import { Notice } from "../kit";
import { m } from "./messages";

/** Says where a ticket or an instance waits for a worker that does not come. */
export default function Unserved({ steps }: { steps?: Schemas["UnservedStep"][] | null }) {
  return (
    <>
      {steps?.map(({ element, name, type, remedy }) => (
        <Notice key={`${element} ${type}`} tone="warning">
          <strong>{m.unserved(name)}</strong> {m.remedies[remedy](type)}
        </Notice>
      ))}
    </>
  );
}
