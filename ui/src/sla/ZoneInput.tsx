import { Input } from "../kit";
import { s } from "./settingsMessages";

const zones = ["UTC", ...Intl.supportedValuesOf("timeZone")].map((zone): [string, string] => [zone, ""]);

export function ZoneInput(field: { value: string; onChange: (zone: string) => void; hint?: string; required?: boolean }) {
  return <Input label={s.zone} suggestions={zones} {...field} />;
}
