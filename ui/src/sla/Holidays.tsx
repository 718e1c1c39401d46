import { Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { useAction, useGet } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { locale } from "../i18n";
import { common } from "../i18n/common";
import { Button, Checkbox, Dialog, FileButton, Notice, Select } from "../kit";
import { formatDate } from "./messages";
import { s } from "./settingsMessages";

export type Holiday = Schemas["Holiday"];

const countries = new Intl.DisplayNames(locale, { type: "region" });

function regionName(code: string) {
  const [country = "", part] = code.split("-");
  return [countries.of(country), part].filter(Boolean).join(", ");
}

/** Offers the holidays of a country or of a file, apart from the dates that are known. */
export function HolidaySources({ known, onAdd }: { known: string[]; onAdd: (holidays: Holiday[]) => void }) {
  const { key } = useWorkspace();
  const regions = useGet("/workspaces/{key}/holidays", { path: { key } }, { live: false }).data?.items ?? [];
  const [offer, setOffer] = useState<{ holidays: Holiday[]; region?: string }>();
  const load = useAction(
    async (source: string | File[]) => {
      const region = typeof source === "string" ? source : undefined;
      const lists = await (typeof source === "string"
        ? Promise.all([api.get("/workspaces/{key}/holidays/{region}", { path: { key, region: source } })])
        : Promise.all(source.map((body) => api.post("/workspaces/{key}/holidays", { path: { key }, body }))));
      const byDate = new Map(lists.flatMap(({ items }) => items).map((holiday) => [holiday.date, holiday]));
      setOffer({ region, holidays: [...byDate.values()].filter(({ date }) => !known.includes(date)) });
    },
    { inline: true },
  );
  const options = regions.map((code) => [code, regionName(code)] as const).sort(([, a], [, b]) => a.localeCompare(b, locale));
  const [region, setRegion] = useState("");
  return (
    <>
      <div class="row wrap holiday-sources">
        <Select label={s.country} value={region} options={[["", s.choose], ...options]} onChange={setRegion} />
        <Button disabled={!region} onClick={() => load.run(region)}>
          {s.preview}
        </Button>
        <FileButton icon={Upload} accept=".ics,text/calendar" busy={load.busy} onFiles={load.run}>
          {s.loadFile}
        </FileButton>
      </div>
      {load.error && <Notice tone="danger">{load.error.message}</Notice>}
      {offer && <Offer {...offer} onAdd={onAdd} onClose={() => setOffer(undefined)} />}
    </>
  );
}

interface OfferProps {
  holidays: Holiday[];
  region?: string;
  onAdd: (holidays: Holiday[]) => void;
  onClose: () => void;
}

function Offer({ holidays, region, onAdd, onClose }: OfferProps) {
  const [chosen, setChosen] = useState(holidays.filter(({ kind }) => kind !== "observance"));
  function add() {
    onAdd(chosen);
    onClose();
  }
  return (
    <Dialog title={s.proposed} onClose={onClose}>
      <div class="dialog-body choices">
        <p class="muted">{holidays.length > 0 ? s.proposedHint : s.nothingNew}</p>
        {region === "RU" && <Notice>{s.movedHint}</Notice>}
        {holidays.map((holiday) => (
          <Checkbox
            key={holiday.date}
            label={formatDate(holiday.date)}
            hint={[holiday.name, s.kinds[holiday.kind]].filter(Boolean).join(" · ")}
            checked={chosen.includes(holiday)}
            onChange={(on) => setChosen(on ? [...chosen, holiday] : chosen.filter((other) => other !== holiday))}
          />
        ))}
      </div>
      <footer>
        <Button onClick={onClose}>{common.cancel}</Button>
        <Button variant="primary" disabled={chosen.length === 0} onClick={add}>
          {s.addChosen(chosen.length)}
        </Button>
      </footer>
    </Dialog>
  );
}
